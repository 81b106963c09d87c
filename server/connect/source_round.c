/* Stores the messages and rows that have queued. Rows for one target are one commit, with the position. Where there are
 * several runs, the position goes with the last, once the others are stored. */
#include "base/bounds.h"
#include "protocol/formats/routes.h"
#include "server/connect/source.h"

#include <stdlib.h>

#define MAX_ROUND_BYTES (2 * MIB)
#define MAX_ROUND_ENTRIES 20000

struct source_round {
    struct source *source;
    struct message *messages;
    size_t message_count;
    bool intact; /* its entries can be tried again */
    struct task decoding;
    struct catalog *catalog;
    struct line_run *runs;
    size_t run_count, run_capacity;
    size_t started, running;
    struct error error;
};

static struct line_run *add_run(struct source_round *round, const char *into)
{
    if (!ARRAY_RESERVE(round->runs, round->run_capacity, round->run_count + 1)) {
        error_no_memory(&round->error);
        return NULL;
    }
    round->runs[round->run_count] = (struct line_run){.into = into};
    return &round->runs[round->run_count++];
}

/* What is too much for one commit is tried in halves. Any other lasting failure makes dead letters of the messages. */
static bool plan_other_try(struct source_round *round)
{
    struct source *source = round->source;
    enum error_code code = round->error.code;

    if (!round->intact || code == ERROR_UNAVAILABLE || code == ERROR_CONFLICT || source->refusal.code != ERROR_NONE)
        return false;
    source->most_messages = round->message_count;
    if (code == ERROR_LIMIT && round->message_count > 1)
        source->most_messages /= 2;
    else
        source->refusal = round->error;
    source_requeue_round(source);
    source_wake(source);
    return true;
}

static void finish(struct source_round *round)
{
    struct source *source = round->source;

    if (round->error.code == ERROR_NONE) {
        source->most_messages = 0;
        source->refusal.code = ERROR_NONE;
        source_end_round(source, NULL, true);
    } else if (!plan_other_try(round)) {
        source_end_round(source, &round->error, round->intact);
    }
    for (size_t i = 0; i < round->run_count; i++)
        records_free(&round->runs[i].records);
    free(round->runs);
    free(round->messages);
    free(round);
}

static void commit_runs(struct source_round *round);

static void run_done(struct ingest *ingest)
{
    struct source_round *round = ingest->context;

    if (ingest->error.code != ERROR_NONE)
        round->error = ingest->error;
    else
        source_count(round->source, ingest);
    ingest_free(ingest);
    if (--round->running == 0)
        commit_runs(round);
}

static void start_run(struct source_round *round)
{
    struct source *source = round->source;
    struct line_run *run = &round->runs[round->started++];
    struct ingest *ingest = ingest_new(source->store);

    if (ingest == NULL) {
        error_no_memory(&round->error);
        return;
    }
    ingest->update = &source->update;
    if (round->started == round->run_count && !source_attach_position(source, ingest, text_of(""), &round->error)) {
        ingest_free(ingest);
        return;
    }
    ingest->into = run->records.rows != NULL && run->records.rows->row_count > 0 ? run->into : NULL;
    ingest->remove = run->remove;
    ingest->complete = ingest->into != NULL && decoder_is_complete(source->decoder);
    ingest->records = run->records;
    run->records = (struct records){0};
    ingest->reject_refused = true;
    ingest->origin = source;
    ingest->context = round;
    ingest->done = run_done;
    round->running++;
    ingest_start(ingest);
}

static void commit_runs(struct source_round *round)
{
    if (round->started < round->run_count)
        source_check_term(round->source, &round->error);
    while (round->error.code == ERROR_NONE && round->started < round->run_count &&
           (round->started + 1 < round->run_count || round->running == 0))
        start_run(round);
    if (round->running == 0)
        finish(round);
}

static bool have_same_fields(const struct records *a, const struct records *b)
{
    if (a->rows == NULL || b->rows == NULL || a->field_count != b->field_count || b->rejection_count > 0)
        return false;
    for (uint32_t i = 0; i < a->field_count; i++) {
        if (a->fields[i].type != b->fields[i].type || strcmp(a->fields[i].name, b->fields[i].name) != 0)
            return false;
    }
    return true;
}

static void take_records(struct source_round *round, struct source_entry *entry)
{
    struct line_run *run = round->run_count > 0 ? &round->runs[round->run_count - 1] : NULL;

    if (run != NULL && run->remove == entry->parcel.remove && have_same_fields(&run->records, &entry->records)) {
        for (uint32_t row = 0; row < entry->records.rows->row_count; row++)
            batch_copy_row(run->records.rows, entry->records.rows, row);
        if (run->records.rows->failed)
            error_no_memory(&round->error);
    } else if ((run = add_run(round, round->source->connector->definition->spec.into)) != NULL) {
        run->remove = entry->parcel.remove;
        run->records = entry->records;
        entry->records = (struct records){0};
    }
}

/* Adds to the decoded runs all that needs no decoding. */
static void commit(struct source_round *round)
{
    struct source *source = round->source;

    LIST_EACH(link, &source->round) {
        if (source_entry_of(link)->kind == ENTRY_RECORDS)
            take_records(round, source_entry_of(link));
    }
    if (round->run_count == 0)
        add_run(round, NULL);
    for (struct list *link = source->round.next; round->error.code == ERROR_NONE && link != &source->round;
         link = link->next) {
        const struct source_entry *entry = source_entry_of(link);
        struct records *records = &round->runs[round->run_count - 1].records;
        if (entry->kind == ENTRY_COMPLAINT)
            records_reject(records, 0, entry->parcel.message.topic.bytes, entry->parcel.message.body);
        else if (entry->kind == ENTRY_MESSAGE && source->refusal.code != ERROR_NONE)
            records_reject(records, 0, source->refusal.message, entry->parcel.message.body);
    }
    commit_runs(round);
}

static void look_up(void *catalog, const char *name, struct input_target *target)
{
    *target = ingest_target(catalog_find_target(catalog, text_of(name)));
    target->name = name;
}

static void decode_routed(struct source_round *round)
{
    struct routes routes = {0};
    struct error error;

    if (!routes_read_messages(round->source->decoder, round->messages, round->message_count, look_up, round->catalog,
                              &routes, &error))
        round->error = error;
    for (size_t i = 0; i < routes.count && add_run(round, NULL) != NULL; i++) {
        round->runs[i] = routes.runs[i];
        routes.runs[i].records = (struct records){0};
    }
    routes_free(&routes);
}

static void decode(struct task *task)
{
    struct source_round *round = CONTAINER_OF(task, struct source_round, decoding);
    struct decoder *decoder = round->source->decoder;
    const char *into = round->source->connector->definition->spec.into;
    struct input_target target;
    struct line_run *run = NULL;
    struct error error;

    if (into == NULL) {
        decode_routed(round);
    } else if ((run = add_run(round, into)) != NULL) {
        look_up(round->catalog, into, &target);
        if (!decoder_read_messages(decoder, round->messages, round->message_count, &target, &run->records, &error))
            round->error = error;
    }
}

static void decoded(struct task *task)
{
    struct source_round *round = CONTAINER_OF(task, struct source_round, decoding);

    catalog_release(round->catalog);
    turn_end(round->source->turns, &round->source->turn);
    commit(round);
}

static void turn_begun(struct turn *turn)
{
    struct source *source = CONTAINER_OF(turn, struct source, turn);
    struct source_round *round = source->messages;

    round->catalog = catalog_retain(store_catalog(source->store));
    round->decoding = (struct task){.run = decode, .done = decoded};
    workers_submit(store_options(source->store)->workers, &round->decoding);
}

static bool take_entries(struct source *source, struct source_round *round)
{
    size_t most = source->most_messages > 0 ? source->most_messages : MAX_ROUND_ENTRIES, capacity = 0;
    bool joined = false;

    for (size_t bytes = 0;
         !list_empty(&source->queue) && (joined || (bytes < MAX_ROUND_BYTES && round->message_count < most));) {
        struct source_entry *entry = source_entry_of(source->queue.next);
        if (entry->kind == ENTRY_PART)
            break;
        list_append(&source->round, list_shift(&source->queue));
        bytes += entry->bytes;
        joined = entry->parcel.joined;
        round->intact = round->intact && entry->kind != ENTRY_RECORDS;
        if (entry->kind != ENTRY_MESSAGE)
            continue;
        if (!ARRAY_RESERVE(round->messages, capacity, round->message_count + 1))
            return error_no_memory(&round->error);
        round->messages[round->message_count++] = entry->parcel.message;
    }
    return true;
}

void source_start_round(struct source *source)
{
    struct source_round *round = source->messages = calloc(1, sizeof *round);
    struct error error;

    if (round == NULL) {
        error_no_memory(&error);
        source_end_round(source, &error, true);
        return;
    }
    round->source = source;
    round->intact = true;
    if (!take_entries(source, round))
        finish(round);
    else if (round->message_count > 0 && source->refusal.code == ERROR_NONE)
        turn_ask(source->turns, &source->turn, turn_begun);
    else
        commit(round);
}
