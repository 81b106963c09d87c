/* Rows with their marks, and a flow's commit, are each whole or absent, in memory and in the file. */
#include "base/bounds.h"
#include "store/flows.h"
#include "tests/unit/faults/support.h"

#define TRIALS 40

/* All of it is 1 with the flow's commit, and 0 without. */
#define COMMITTED                                                                          \
    "SELECT (SELECT count(*) FROM o), (SELECT count(*) FROM t), (SELECT count(*) FROM u)," \
    " (SELECT count(*) FROM weir_dead_letters)"
#define SAVED                                                                                               \
    "SELECT (SELECT count(*) FROM weir_flow_states), (SELECT count(*) FROM weir_marks WHERE stream = 'o')," \
    " (SELECT length(position) FROM weir_flow_definitions), (SELECT count(*) FROM o)"
#define MARKED "SELECT count(*) = (SELECT total(end_rowid - first_rowid) FROM weir_marks WHERE stream = 's') FROM s"

static const struct flow_cursor cursors[] = {{"s", 1, {INT64_MIN / 2, 0}}, {"o", 1, {INT64_MIN / 2, 0}}};

static bool create_flow(void *context, struct session *session, const struct script *script, struct span statement,
                        struct error *error)
{
    struct flow_definition flow = {"f", "", .inputs = (const char *[]){"s", "o"}, 2, (const char *[]){"o", "t", "u"},
                                   3};

    (void)context, (void)script, (void)statement;
    return flow_session_save(session, &flow, &(struct flow_position){0, cursors, 2, text_of("")}, error);
}

static void commit_done(struct flow_commit *commit)
{
    *(bool *)commit->context = commit->error.code == ERROR_NONE;
    flow_commit_free(commit);
}

static struct batch *one_row(uint32_t column_count, struct value value)
{
    struct batch *rows = batch_new(column_count);

    REQUIRE(rows != NULL);
    for (uint32_t i = 0; i < column_count; i++)
        batch_put(rows, value);
    batch_end_row(rows, 0, 1);
    return rows;
}

/* Returns whether the flow's commit was acknowledged. *count is how many operations could have failed. */
static bool strike(struct fixture *fixture, struct fault fault, long *count)
{
    static const struct field field = {"n", TYPE_ANY};
    struct batch *good = one_row(1, value_integer(1));
    struct batch *bad = one_row(1, value_text(text_of("x")));
    struct batch *state = one_row(2, value_blob(text_of("k")));
    const struct flow_rows parts[] = {
        {"t", &field, 1, good, .watermark = INSTANT_NEVER},
        {"o", &field, 1, good, .watermark = INSTANT_NEVER},
        {"o", &field, 1, bad, .watermark = INSTANT_NEVER},
        {"u", &field, 1, good, .watermark = INSTANT_NEVER},
    };
    struct flow_position position = {0, cursors, 2, text_of("p")};
    struct ingest *ingest = fixture_decode(fixture, "s", "n\n1\n2\n", NULL);
    struct flow_commit *commit = flow_commit_new(fixture->store);
    bool acknowledged = false;

    REQUIRE(commit != NULL);
    *commit = (struct flow_commit){"f",
                                   store_catalog(fixture->store)->flows[0].generation,
                                   parts,
                                   COUNT_OF(parts),
                                   .state = state,
                                   &position,
                                   .done = commit_done,
                                   &acknowledged};
    fault_arm(fault);
    ingest_start(ingest);
    flow_commit_start(commit);
    fixture_drain(fixture);
    *count = fault_count();
    fault_heal();
    batch_release(good);
    batch_release(bad);
    batch_release(state);
    return acknowledged;
}

static long try_fault(struct fault fault, const char *constraint)
{
    struct fixture fixture;
    long count = 0;

    trial_begin("allocation %ld, with \"%s\"", fault.at, constraint);
    fixture_open(&fixture, 4 * MIB);
    flows_attach(fixture.store, (struct flow_listener){0}, (struct flow_hooks){.run = create_flow});
    EXPECT_TEXT(fixture_sql(&fixture,
                            "CREATE STREAM s (n LONG %s); CREATE STREAM o (n LONG %s); CREATE TABLE t (n PRIMARY KEY);"
                            "CREATE TABLE u (n PRIMARY KEY); CREATE FLOW f",
                            constraint, constraint),
                "", trial_name());
    bool acknowledged = strike(&fixture, fault, &count);
    const char *wanted = acknowledged ? "1,1,1,1" : "0,0,0,0";
    EXPECT(acknowledged || fault.at <= count, "%s: refused without a fault", trial_name());
    store_tick(fixture.store); /* for a recovery that failed */
    fixture_drain(&fixture);
    EXPECT_TEXT(fixture_sql(&fixture, COMMITTED), wanted, trial_name());
    EXPECT_TEXT(fixture_read_file(&fixture, COMMITTED), wanted, trial_name());
    EXPECT_TEXT(fixture_read_file(&fixture, SAVED), wanted, trial_name());
    EXPECT_TEXT(fixture_read_file(&fixture, MARKED), "1", trial_name());
    fixture_close(&fixture);
    return count;
}

static void one_allocation_fails(void)
{
    static const char *const constraints[] = {"", "CHECK (1)"};
    const char *asked = getenv("WEIR_TRIALS");
    long trials = MAX(asked ? strtol(asked, NULL, 10) : TRIALS, 1);
    uint64_t seed = unit_seed();

    for (size_t i = 0; i < COUNT_OF(constraints); i++) {
        long count = try_fault((struct fault){FAULT_ALLOCATION, LONG_MAX / 2, 1}, constraints[i]);
        long stride = count / trials + 1;
        EXPECT(count > 0, "no operation was counted");
        for (long at = 1 + (long)(seed % (uint64_t)stride); at <= count; at += stride)
            try_fault((struct fault){FAULT_ALLOCATION, at, 1}, constraints[i]);
    }
}

UNIT_MAIN(UNIT_TEST(one_allocation_fails))
