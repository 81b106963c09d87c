#include "server/query/upload.h"

#include "server/query/part_reader.h"

#include <stdlib.h>

struct upload {
    struct part_reader reader;
    struct instant newest;
    upload_prepare_fn *prepare; /* or NULL */
    void *prepare_context;

    bool running; /* a part, which the rest is for */
    struct once once;
    upload_done_fn *done; /* NULL once the upload is to be freed */
    void *context;
};

static void part_done(struct ingest *ingest)
{
    struct upload *upload = ingest->context;

    upload->running = false;
    upload->newest = ingest->newest;
    if (upload->done != NULL)
        upload->done(upload->context, ingest);
    else
        upload_free(upload);
    ingest_free(ingest);
}

static void decoded(struct part_reader *reader, struct ingest *ingest)
{
    struct upload *upload = CONTAINER_OF(reader, struct upload, reader);

    ingest->once = upload->once;
    ingest->newest = upload->newest;
    ingest->origin = ingest->context = upload;
    ingest->done = part_done;
    bool wanted = upload->prepare == NULL || upload->prepare(upload->prepare_context, ingest);
    if (!wanted || ingest->error.code != ERROR_NONE)
        part_done(ingest);
    else
        ingest_start(ingest);
}

struct upload *upload_new(struct store *store, const char *into, const struct input_option *options,
                          size_t option_count, struct error *error)
{
    struct upload *upload = calloc(1, sizeof *upload);

    if (upload == NULL) {
        error_no_memory(error);
    } else if (part_reader_init(&upload->reader, store, into, options, option_count, decoded, error)) {
        upload->newest = INSTANT_NEVER;
        return upload;
    }
    upload_free(upload);
    return NULL;
}

struct buffer *upload_bytes(struct upload *upload)
{
    return &upload->reader.bytes;
}

void upload_set_prepare(struct upload *upload, upload_prepare_fn *prepare, void *context)
{
    upload->prepare = prepare;
    upload->prepare_context = context;
}

void upload_allow_parts(struct upload *upload)
{
    decoder_allow_parts(upload->reader.decoder);
}

bool upload_has_more(const struct upload *upload)
{
    return decoder_has_more(upload->reader.decoder);
}

bool upload_run(struct upload *upload, bool last, const struct once *once, upload_done_fn *done, void *context)
{
    upload->once = once ? *once : (struct once){0};
    upload->done = done;
    upload->context = context;
    return upload->running = part_reader_start(&upload->reader, last, upload->reader.bytes.size);
}

void upload_free(struct upload *upload)
{
    if (upload == NULL)
        return;
    upload->done = NULL;
    if (upload->running)
        return;
    part_reader_free(&upload->reader);
    free(upload);
}
