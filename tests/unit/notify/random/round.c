#include "tests/unit/notify/random/round.h"

#include "base/bounds.h"
#include "tests/unit/notify/random/writes.h"

#define BURST_STEP 5
#define BURST_STEPS 6 /* for which its rows stay */

static void record_answer(struct round *round, struct random_case *one, bool may_differ)
{
    size_t moment = round->moment_count - 1;
    struct batch *earlier = moment > 0 ? one->answers[moment - 1] : NULL;

    one->answers[moment] = earlier != NULL && !may_differ ? batch_retain(earlier) : oracle_answer(one->reference);
    if (one->answers[moment] != NULL)
        return;
    give_up_case(round, one);
    for (size_t i = 0; i < COUNT_OF(one->followers); i++) /* before Weir gets the write that makes it so large */
        subscriber_close(round->watching->subscriber, round_tag(round, one, i));
}

/* `tables` is 0 for a move of the clock. */
static void add_moment(struct round *round, struct moment moment, unsigned tables)
{
    REQUIRE(round->moment_count < MAX_MOMENTS);
    moment.now_s = round->oracle.now_s;
    round->moments[round->moment_count++] = moment;
    oracle_run(&round->oracle, moment.plain_sql);
    for (struct random_case *one = round->cases; one < round->cases + round->case_count; one++) {
        if (!one->ended && one->answers[round->moment_count - 2] != NULL)
            record_answer(round, one, tables == 0 ? one->trial.reads_clock : (one->trial.tables & tables) != 0);
    }
}

static void open_follower(struct round *round, struct random_case *one, size_t follower)
{
    struct query query = {.sql = text_of(one->trial.sql), .parameters = one->parameters};
    struct error error = {0};

    if (one->answers[round->moment_count - 1] == NULL)
        record_answer(round, one, true);
    if (one->ended)
        return;
    one->followers[follower].open = subscriber_open(round->watching->subscriber, round_tag(round, one, follower),
                                                    &query, &(struct watch_options){.every_ms = one->every_ms}, &error);
    if (!one->followers[follower].open)
        report_failure(round, one, spell(&round->dice, "it was refused: %s", error.message), NULL, 0);
}

static void open_and_close(struct round *round, size_t step)
{
    for (struct random_case *one = round->cases; one < round->cases + round->case_count; one++) {
        for (size_t i = 0; i < COUNT_OF(one->followers); i++) {
            if (!one->ended && one->followers[i].opening_step == step)
                open_follower(round, one, i);
            if (one->ended || (i == 0 && one->leaving_step == step)) {
                subscriber_close(round->watching->subscriber, round_tag(round, one, i));
                one->followers[i].open = false;
            }
        }
    }
}

struct pending {
    bool done, refused;
};

static void request_done(void *context, struct result *result, const struct error *error)
{
    struct pending *pending = context;

    (void)result;
    REQUIRE(EXPECT((error != NULL) == pending->refused, "a write: %s", error ? error->message : "was not refused"));
    pending->done = true;
}

static void ingest_done(struct ingest *ingest)
{
    const struct records *records = &ingest->records;

    REQUIRE(EXPECT(ingest->error.code == ERROR_NONE && records->rejection_count == 0, "an ingest: %s",
                   records->rejection_count > 0 ? records->rejections[0].reason : ingest->error.message));
    ingest_free(ingest);
}

static void start_write(struct store *store, struct random_write *write, struct pending *pending)
{
    struct error error = {0};

    if (write->sql != NULL) {
        struct request *request = request_new(store, &(struct query){.sql = text_of(write->sql)}, &error);
        REQUIRE(EXPECT(request != NULL, "%s: %s", write->sql, error.message));
        request_start(request, request_done, pending);
    } else if (write->into != NULL) {
        struct ingest *ingest = ingest_new(store);
        REQUIRE(ingest != NULL);
        ingest->into = write->into;
        ingest->remove = write->remove;
        ingest->records = write->records;
        ingest->done = ingest_done;
        ingest_start(ingest);
    } else {
        store_tick(store);
    }
}

/* Returns once the commit is published, which for streamed rows is before the disk has it. Unless `merging`, the loop
 * turns meanwhile, so snapshots race with the write. */
static void commit(struct round *round, struct scribe *scribe, struct random_write *write, bool merging)
{
    struct fixture *fixture = &round->watching->fixture;
    struct pending pending = {.refused = write->refused};
    const char *how = write->refused ? "/* a write is refused */"
                      : write->sql   ? ""
                      : write->into  ? "/* ingest */ "
                                     : "/* retention */ ";

    if (write->sql == NULL && write->into == NULL)
        fixture_drain(fixture);
    uint64_t seq = store_seq(fixture->store) + 1;
    add_moment(round, (struct moment){seq, 0, write->plain_sql, spell(&round->dice, "%s%s", how, write->plain_sql)},
               write->tables);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        scribe->row_counts[i] = oracle_count(&round->oracle, round->schema.tables[i].relation.sql);
    start_write(fixture->store, write, &pending);
    for (;;) {
        if (!merging)
            watching_flush(round->watching);
        if (write->sql != NULL ? pending.done : store_seq(fixture->store) >= seq)
            break;
        workers_wait(fixture->workers);
    }
    round->moments[round->moment_count - 1].seq = store_seq(fixture->store); /* a refused write takes none */
}

static void move_clock(struct round *round, struct scribe *scribe)
{
    static const int moves_s[] = {1, 1, 2, 3, 5, 5, 10, 10, 15, 40, -1, -5, -12};
    struct fixture *fixture = &round->watching->fixture;
    int move_s = PICK(&round->dice, moves_s);

    fixture->now_s = round->oracle.now_s = scribe->now_s += move_s;
    for (struct random_case *one = round->cases; one < round->cases + round->case_count; one++)
        one->allowed_reruns += one->trial.reads_clock && (move_s < 0 || one->trial.bound_may_fall);
    const char *story = spell(&round->dice, "/* the clock moves %+d s, to %lld */", move_s, (long long)scribe->now_s);
    add_moment(round, (struct moment){store_seq(fixture->store), 0, "", story}, 0);
}

static void fill_tables(struct round *round, struct scribe *scribe)
{
    struct random_write write;

    add_moment(round, (struct moment){0, 0, "", "/* the tables are empty */"}, 0);
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        if (one_in(&round->dice, 12))
            continue;
        draw_filling(scribe, table, &write);
        commit(round, scribe, &write, true);
    }
}

static void run_steps(struct round *round, struct scribe *scribe)
{
    struct dice *dice = &round->dice;
    struct random_write write;
    bool settled = true;

    for (size_t step = 0; step < ROUND_STEPS; step++) {
        bool moves = settled && one_in(dice, 3);
        bool merging = one_in(dice, 2);
        if (moves)
            move_clock(round, scribe);
        open_and_close(round, step);
        if (round->burst_rows > 0 && (step == BURST_STEP || step == BURST_STEP + BURST_STEPS)) {
            draw_burst(scribe, step == BURST_STEP ? round->burst_rows : 0, &write);
            commit(round, scribe, &write, merging);
        }
        for (size_t left = moves ? roll(dice, 2) : one_in(dice, 2) ? 1 : 2 + roll(dice, 3); left > 0; left--) {
            draw_write(scribe, &write);
            commit(round, scribe, &write, merging);
        }
        if ((settled = step == ROUND_STEPS - 1 || !one_in(dice, 5))) {
            watching_settle(round->watching);
            check_settled(round, step == ROUND_STEPS - 1);
        }
    }
}

/* The store cannot trust SQLite's word for a key that is a real from 2^53 on, and reports the whole table as changed.
 */
static bool may_hide_changes(const struct schema *schema)
{
    for (const struct random_table *table = schema->tables; table < schema->tables + TABLE_COUNT; table++) {
        for (size_t i = 0; table->form == FORM_WITHOUT_ROWID && i < table->key_count; i++) {
            if (table->relation.terms[i].summing != SUMS_EXACTLY)
                return true;
        }
    }
    return false;
}

static void open_store(struct round *round)
{
    /* The small ones hold no table, or few rows of a stream. */
    static const size_t budgets[] = {64 * MIB, 64 * MIB, 64 * MIB, 1024, 256 * KIB};
    static const struct notify_tuning usual = {1024, UINT32_MAX};
    struct dice *dice = &round->dice;
    size_t memory_bytes = PICK(dice, budgets);
    size_t result_bytes = one_in(dice, 20) ? (2 + roll(dice, 8)) * KIB : 64 * MIB;
    struct notify_tuning tuning = usual;

    if (one_in(dice, 3))
        tuning.spare_rows = 1 + roll(dice, 3);
    if (one_in(dice, 4))
        tuning.loop_slices = (uint32_t)roll(dice, 6);
    /* Some hundred rows make several slices, and over 2,048 go to a worker at once. */
    if (one_in(dice, 25))
        round->burst_rows = one_in(dice, 2) ? 200 + roll(dice, 500) : 2050 + roll(dice, 200);
    round->short_of_memory = result_bytes < MIB || round->burst_rows > 2000; /* whose self-join is millions */
    round->reloads_expected = tuning.spare_rows < usual.spare_rows || round->burst_rows > 0 || round->short_of_memory ||
                              may_hide_changes(&round->schema);
    round->watching = watching_start_limited(round->schema.sql, memory_bytes, result_bytes);
    round->watching->pushed = check_push;
    round->watching->context = round;
    notify_tune(round->watching->notify, tuning);
    round->settings = spell(dice, "memory %zu, result memory %zu, spare rows %llu, loop slices %u", memory_bytes,
                            result_bytes, (unsigned long long)tuning.spare_rows, tuning.loop_slices);
}

void round_run(uint64_t seed, uint64_t first_case, size_t case_count, struct tally *tally)
{
    struct round *round = calloc(1, sizeof *round);

    REQUIRE(round != NULL);
    round->seed = seed;
    round->tally = tally;
    round->dice = (struct dice){{hash_integer(seed) + 2 * hash_integer(first_case / CASES_PER_ROUND)}, &round->arena};
    draw_schema(&round->dice, &round->schema);
    open_store(round);
    oracle_open(&round->oracle);
    oracle_run(&round->oracle, round->schema.plain_sql);
    struct scribe scribe = {.dice = &round->dice, .schema = &round->schema, .now_s = START_TIME_S};
    fill_tables(round, &scribe);
    draw_cases(round, first_case, case_count);
    run_steps(round, &scribe);
    for (size_t i = 0; i < case_count; i++)
        finish_case(&round->cases[i], tally);
    watching_stop(round->watching);
    oracle_close(&round->oracle);
    arena_free(&round->arena);
    free(round);
}
