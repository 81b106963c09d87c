#include "server/query/upload.h"

#include <stdlib.h>

struct upload {
    struct store *store;
    char *into;
    struct decoder *decoder;
    struct buffer bytes;
    struct instant newest;
    upload_prepare_fn *prepare; /* or NULL */
    void *prepare_context;

    /* While a part is running. */
    struct ingest *ingest;
    struct table *target; /* NULL if there is none yet */
    struct task decoding;
    upload_done_fn *done; /* NULL once the upload is to be freed */
    void *context;
};

struct upload *upload_new(struct store *store, const char *into, const struct input_option *options,
                          size_t option_count, struct error *error)
{
    struct upload *upload = calloc(1, sizeof *upload);

    if (upload == NULL || (upload->into = strdup(into)) == NULL) {
        error_no_memory(error);
    } else if ((upload->decoder = decoder_new(options, option_count, error)) != NULL) {
        upload->store = store;
        upload->newest = INSTANT_NEVER;
        return upload;
    }
    upload_free(upload);
    return NULL;
}

struct buffer *upload_bytes(struct upload *upload)
{
    return &upload->bytes;
}

void upload_set_prepare(struct upload *upload, upload_prepare_fn *prepare, void *context)
{
    upload->prepare = prepare;
    upload->prepare_context = context;
}

void upload_allow_parts(struct upload *upload)
{
    decoder_allow_parts(upload->decoder);
}

bool upload_has_more(const struct upload *upload)
{
    return decoder_has_more(upload->decoder);
}

static void part_done(struct ingest *ingest)
{
    struct upload *upload = ingest->context;

    upload->ingest = NULL;
    upload->newest = ingest->newest;
    if (upload->done != NULL)
        upload->done(upload->context, ingest);
    else
        upload_free(upload);
    ingest_free(ingest);
}

static void decode(struct task *task)
{
    struct upload *upload = CONTAINER_OF(task, struct upload, decoding);
    struct ingest *ingest = upload->ingest;
    struct input_target target = ingest_target(upload->target);
    struct error error;
    size_t consumed = 0;

    target.name = upload->into;
    if (!decoder_read(upload->decoder, buffer_text(&upload->bytes), !ingest->unfinished, &target, &ingest->records,
                      &consumed, &error))
        ingest->error = error;
    ingest->unfinished |= decoder_has_more(upload->decoder);
    ingest->complete &= !ingest->unfinished;
    buffer_consume(&upload->bytes, consumed);
    if (!ingest->unfinished)
        buffer_free(&upload->bytes);
}

static void decoded(struct task *task)
{
    struct upload *upload = CONTAINER_OF(task, struct upload, decoding);

    table_release(upload->target);
    upload->target = NULL;
    bool wanted = upload->prepare == NULL || upload->prepare(upload->prepare_context, upload->ingest);
    if (!wanted || upload->ingest->error.code != ERROR_NONE)
        part_done(upload->ingest);
    else
        ingest_start(upload->ingest);
}

bool upload_run(struct upload *upload, bool last, const struct once *once, upload_done_fn *done, void *context)
{
    struct table *target = catalog_find_target(store_catalog(upload->store), text_of(upload->into));

    if (upload->bytes.failed || (upload->ingest = ingest_new(upload->store)) == NULL)
        return false;
    ingest_reserve(upload->ingest, upload->bytes.size);
    if (once != NULL)
        upload->ingest->once = *once;
    upload->ingest->into = upload->into;
    upload->ingest->unfinished = !last;
    upload->ingest->complete = last && decoder_is_complete(upload->decoder);
    upload->ingest->newest = upload->newest;
    upload->ingest->origin = upload->ingest->context = upload;
    upload->ingest->done = part_done;
    upload->target = target ? table_retain(target) : NULL;
    upload->done = done;
    upload->context = context;
    upload->decoding = (struct task){.run = decode, .done = decoded};
    workers_submit(store_options(upload->store)->workers, &upload->decoding);
    return true;
}

void upload_free(struct upload *upload)
{
    if (upload == NULL)
        return;
    upload->done = NULL;
    if (upload->ingest != NULL)
        return;
    decoder_free(upload->decoder);
    buffer_free(&upload->bytes);
    free(upload->into);
    free(upload);
}
