#include "server/query/part_reader.h"

#include <stdlib.h>

bool part_reader_init(struct part_reader *reader, struct store *store, const char *into,
                      const struct input_option *options, size_t option_count,
                      void (*read)(struct part_reader *reader, struct ingest *ingest), struct error *error)
{
    *reader = (struct part_reader){store, strdup(into), .read = read};
    if (reader->into == NULL)
        return error_no_memory(error);
    return (reader->decoder = decoder_new(options, option_count, error)) != NULL;
}

struct table *part_reader_target(const struct part_reader *reader)
{
    return catalog_find_target(store_catalog(reader->store), text_of(reader->into));
}

static void decode(struct task *task)
{
    struct part_reader *reader = CONTAINER_OF(task, struct part_reader, task);
    struct ingest *ingest = reader->ingest;
    struct input_target target = ingest_target(reader->target);
    struct error error;
    size_t consumed = 0;

    target.name = reader->into;
    if (!decoder_read(reader->decoder, buffer_text(&reader->bytes), !ingest->unfinished, &target, &ingest->records,
                      &consumed, &error))
        ingest->error = error;
    ingest->unfinished = ingest->unfinished || decoder_has_more(reader->decoder);
    ingest->complete = !ingest->unfinished && decoder_is_complete(reader->decoder);
    if (ingest->unfinished)
        buffer_consume(&reader->bytes, consumed);
    else
        buffer_free(&reader->bytes);
}

static void decoded(struct task *task)
{
    struct part_reader *reader = CONTAINER_OF(task, struct part_reader, task);
    struct ingest *ingest = reader->ingest;

    table_release(reader->target);
    reader->target = NULL;
    reader->ingest = NULL;
    reader->read(reader, ingest);
}

bool part_reader_start(struct part_reader *reader, bool last, size_t expected_bytes)
{
    struct table *target = part_reader_target(reader);

    if (reader->bytes.failed || (reader->ingest = ingest_new(reader->store)) == NULL)
        return false;
    ingest_reserve(reader->ingest, expected_bytes);
    reader->ingest->into = reader->into;
    reader->ingest->unfinished = !last;
    reader->target = target ? table_retain(target) : NULL;
    reader->task = (struct task){.run = decode, .done = decoded};
    workers_submit(store_options(reader->store)->workers, &reader->task);
    return true;
}

void part_reader_free(struct part_reader *reader)
{
    decoder_free(reader->decoder);
    buffer_free(&reader->bytes);
    free(reader->into);
}
