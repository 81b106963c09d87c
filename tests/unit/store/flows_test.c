/* The store's side of flows, with hooks and a listener that stand for whatever runs them. */
#include "base/bounds.h"
#include "store/flow_reading.h"
#include "store/flows.h"
#include "tests/unit/store/support.h"

/* The same rows must have the same fate, whether these let them go to memory first or not. */
static const char *const constraints[] = {"", "CHECK (1)"};

struct rig {
    struct fixture fixture;
    struct buffer heard; /* "FIRST-END" for each mark, then its first row if it came with rows */
    int definitions;
    uint64_t passed; /* the gate holds marks after this one */
    struct buffer outcome;
};

static const char *word_at(struct arena *arena, const struct token *token)
{
    return arena_copy(arena, token->text);
}

static bool create_flow(struct session *session, struct span words, struct arena *arena, struct error *error)
{
    static const struct field fields[] = {{"ts", TYPE_TIMESTAMP}, {"k", TYPE_TEXT}, {"v", TYPE_ANY}};
    const char *input = word_at(arena, words.first + 3);
    const char *targets[2] = {0};
    struct flow_definition flow = {word_at(arena, words.first + 2), "", .inputs = &input, 1, targets};
    struct stream_position at;

    for (const struct token *word = words.first + 4; word < words.end; word++) {
        const char *name = targets[flow.target_count++] = word_at(arena, word);
        struct new_target target = {name, fields, 3, name[0] != 't', 0, true, (const uint32_t[]){0, 1}, 2, false, NULL};
        if (catalog_find(flow_session_catalog(session), word->text) == NULL &&
            !flow_session_create_target(session, &target, error))
            return false;
    }
    if (!flow_session_stream_position(session, catalog_find(flow_session_catalog(session), text_of(input)), &at, error))
        return false;
    struct flow_cursor cursor = {input, at.next_rowid, INSTANT_NEVER};
    return flow_session_save(session, &flow, &(struct flow_position){at.ordinal, &cursor, 1, text_of("new")}, error);
}

/* CREATE FLOW NAME INPUT [TARGET...], DROP FLOW NAME, or REBUILD FLOW TARGET 'TIME'. Missing targets whose names start
 * with "t" become tables. */
static bool run_statement(void *context, struct session *session, const struct script *script, struct span words,
                          struct error *error)
{
    struct arena arena = {0};
    struct instant from;
    bool ok = false;

    (void)context, (void)script;
    if (token_is(words.first, "CREATE"))
        ok = create_flow(session, words, &arena, error);
    else if (token_is(words.first, "DROP"))
        ok = flow_session_drop(session, word_at(&arena, words.first + 2), error);
    else
        ok = instant_parse(token_unquote(words.first + 3, &arena), &from) &&
             flow_session_delete_from(session, catalog_find(flow_session_catalog(session), words.first[2].text), "ts",
                                      from, error);
    arena_free(&arena);
    return ok;
}

static bool refuse_trap(void *context, struct session *session, struct catalog *before, struct error *error)
{
    (void)context, (void)before;
    return catalog_find(flow_session_catalog(session), text_of("trap")) == NULL ||
           error_set(error, ERROR_CONFLICT, "trapped");
}

static void count_definition(void *context, bool rewound)
{
    ((struct rig *)context)->definitions += !rewound;
}

static void hear_mark(void *context, const struct mark *mark)
{
    struct buffer *heard = &((struct rig *)context)->heard;

    buffer_printf(heard, "%s %lld-%lld%s", mark->stream->name, (long long)mark->first_rowid, (long long)mark->end_rowid,
                  mark->complete ? "!" : "");
    if (mark->rows != NULL && mark->end_rowid > mark->first_rowid)
        buffer_printf(heard, "@%lld", (long long)mark->rows->ids[mark->first_row]);
    buffer_append_byte(heard, ';');
}

static bool has_passed(void *context, struct held_reply *reply)
{
    reply->late = reply->mark_count;
    return reply->marks[reply->mark_count - 1].ordinal <= ((struct rig *)context)->passed;
}

static void attach(struct rig *rig)
{
    flows_attach(rig->fixture.store, (struct flow_listener){count_definition, hear_mark, has_passed, rig},
                 (struct flow_hooks){run_statement, refuse_trap, rig});
}

static struct fixture *rig_open(struct rig *rig, const char *constraint, const char *options)
{
    *rig = (struct rig){.passed = UINT64_MAX};
    fixture_open(&rig->fixture, 16 * MIB);
    attach(rig);
    EXPECT_TEXT(fixture_sql(&rig->fixture, "CREATE STREAM s (ts TIMESTAMP, n LONG %s) WITH (%s)", constraint, options),
                "", "the input");
    return &rig->fixture;
}

static void rig_close(struct rig *rig)
{
    fixture_close(&rig->fixture);
    buffer_free(&rig->heard);
    buffer_free(&rig->outcome);
}

#define EXPECT_SQL(sql, wanted) EXPECT_TEXT(fixture_sql(fixture, "%s", sql), wanted, sql)

static struct instant day(int number)
{
    return (struct instant){1704067200 + (number - 1) * 86400, 0}; /* of January 2024 */
}

static void commit_done(struct flow_commit *commit)
{
    if (commit->error.code != ERROR_NONE)
        buffer_append_string(commit->context, commit->stale ? "stale" : commit->error.message);
    else
        buffer_printf(commit->context, "%llu rejected", (unsigned long long)commit->rejected);
    flow_commit_free(commit);
}

/* Takes the flow's generation unless `given` has one. */
static const char *run_commit(struct rig *rig, struct flow_commit given)
{
    struct flow_commit *commit = flow_commit_new(rig->fixture.store);

    REQUIRE(commit != NULL);
    *commit = given;
    if (given.generation == 0)
        commit->generation = catalog_find_flow(store_catalog(rig->fixture.store), text_of(given.flow))->generation;
    commit->done = commit_done;
    commit->context = &rig->outcome;
    buffer_clear(&rig->outcome);
    flow_commit_start(commit);
    fixture_drain(&rig->fixture);
    return buffer_string(&rig->outcome);
}

static void pass(struct rig *rig, const char *flow, struct flow_cursor cursor)
{
    struct flow_position position = {flows_ordinal(rig->fixture.store), &cursor, 1, text_of("on")};

    EXPECT_TEXT(run_commit(rig, (struct flow_commit){flow, .position = &position}), "0 rejected", flow);
}

static void each_arrival_makes_one_mark(void)
{
    for (size_t i = 0; i < COUNT_OF(constraints); i++) {
        struct rig rig;
        struct fixture *fixture = rig_open(&rig, constraints[i], "watermark = '1d'");
        fixture_ingest(fixture, "s", "ts,n\n2024-01-02,1\n");
        EXPECT_SQL("CREATE FLOW f s", "");
        fixture_ingest(fixture, "s", "ts,n\n2024-01-04,2\n2024-01-03,3\n");
        struct ingest *part = fixture_decode(fixture, "s", "ts,n\n2024-01-09,4\n", NULL);
        part->unfinished = true;
        ingest_start(part);
        EXPECT_SQL("INSERT INTO s VALUES ('2024-01-05', 5), ('2024-01-06', 6); ADVANCE STREAM s TO '2024-01-07';"
                   "SAVEPOINT a; INSERT INTO s VALUES ('2024-01-20', 7); ROLLBACK TO a; UPDATE s SET n = 0",
                   "");
        EXPECT_SQL("INSERT INTO s VALUES ('2024-01-20', 8); ASSERT 0", "constraint: ...");
        part = fixture_decode(fixture, "s", "ts,n\n2024-01-10,9\n", NULL);
        part->complete = true;
        ingest_start(part);
        fixture_drain(fixture);
        EXPECT_TEXT(buffer_string(&rig.heard),
                    i == 0 ? "s 2-4@2;s 4-5@4;s 5-7;s 7-7;s 7-8!@7;" : "s 2-4;s 4-5;s 5-7;s 7-7;s 7-8!;", "heard");
        EXPECT_SQL("SELECT date(watermark_before), date(watermark_after) FROM weir_marks ORDER BY ordinal",
                   "\"2024-01-01\",\"2024-01-03\";\"2024-01-03\",\"2024-01-03\";\"2024-01-03\",\"2024-01-05\";"
                   "\"2024-01-05\",\"2024-01-07\";\"2024-01-07\",\"2024-01-10\"");
        rig_close(&rig);
    }
}

static void triggers_dead_letters_and_idle_time_show_in_marks(void)
{
    struct rig rig;
    struct fixture *fixture = rig_open(&rig, "", "idle = '5s'");

    EXPECT_SQL(
        "CREATE TABLE t (n LONG); CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO s (n) VALUES (new.n); END;"
        "CREATE FLOW f s; CREATE FLOW d weir_dead_letters",
        "");
    EXPECT_TEXT(fixture_ingest(fixture, "t", "n\n1\nx\n"), "1/1", "through a trigger");
    fixture->now_s += 60;
    EXPECT_TEXT(fixture_ingest(fixture, "s", "n\n1\nx\n"), "1/1", "memory first");
    EXPECT_TEXT(buffer_string(&rig.heard), "s 1-2;weir_dead_letters 1-2;s 2-3@2;weir_dead_letters 2-3@2;", "heard");
    EXPECT_SQL("SELECT watermark_before FROM weir_marks WHERE stream = 's'", "null;\"2024-06-01 12:00:58\"");
    rig_close(&rig);
}

static void marks_go_when_every_flow_has_passed_them(void)
{
    struct rig rig;
    struct fixture *fixture = rig_open(&rig, "", "idle = 'off'");

    EXPECT_SQL("CREATE FLOW f s; CREATE FLOW g s; INSERT INTO s (n) VALUES (1)", "");
    pass(&rig, "f", (struct flow_cursor){"s", 2, INSTANT_NEVER});
    EXPECT_SQL("INSERT INTO s (n) VALUES (2); SELECT count(*) FROM weir_marks", "2");
    uint64_t ordinal = flows_ordinal(fixture->store);
    fixture_reopen(fixture);
    attach(&rig);
    EXPECT(flows_ordinal(fixture->store) == ordinal, "ordinals go on after a restart");
    pass(&rig, "g", (struct flow_cursor){"s", 3, INSTANT_NEVER});
    EXPECT_SQL("SELECT first_rowid FROM weir_marks", "2");
    EXPECT_SQL("DROP FLOW f; SELECT count(*) FROM weir_marks", "0");
    EXPECT_SQL("DROP FLOW g; INSERT INTO s (n) VALUES (3); SELECT count(*) FROM weir_marks", "0");
    rig_close(&rig);
}

/* Each row is a day, a key of one letter or '-' for NULL, and a value of one character. */
static struct flow_rows part_of(const char *target, const char *rows, bool remove, struct instant watermark)
{
    static const struct field fields[] = {{"ts", TYPE_TIMESTAMP}, {"k", TYPE_TEXT}, {"v", TYPE_ANY}};
    struct batch *batch = batch_new(3);
    char time[INSTANT_TEXT_BYTES];

    for (const char *row = rows; *row != '\0'; row += 3 + (row[3] == ' ')) {
        batch_put(batch, value_text(instant_format(day(row[0] - '0'), time)));
        batch_put(batch, row[1] == '-' ? value_null() : value_text((struct text){row + 1, 1}));
        batch_put(batch, value_text((struct text){row + 2, 1}));
        batch_end_row(batch, 0, 1);
    }
    return (struct flow_rows){target, fields, 3, batch, remove, watermark, false};
}

static const char *commit_parts(struct rig *rig, struct flow_commit commit, struct flow_rows *parts, size_t count)
{
    commit.parts = parts;
    commit.part_count = count;
    const char *outcome = run_commit(rig, commit);
    for (size_t i = 0; i < count; i++)
        batch_release(parts[i].rows);
    return outcome;
}

/* Each entry is a key and a value of one character; the value '-' deletes. */
static struct batch *state_of(const char *entries)
{
    struct batch *state = batch_new(2);

    for (const char *entry = entries; *entry != '\0'; entry += 2) {
        batch_put(state, value_blob((struct text){entry, 1}));
        batch_put(state, entry[1] == '-' ? value_null() : value_blob((struct text){entry + 1, 1}));
        batch_end_row(state, 0, 1);
    }
    return state;
}

static void expect_committed(struct fixture *fixture)
{
    EXPECT_SQL("SELECT k, v FROM t ORDER BY k", "null,2;\"a\",5");
    EXPECT_SQL("SELECT group_concat(v, '') FROM o", "\"134\"");
    EXPECT_SQL("SELECT date(watermark) FROM weir_streams WHERE name = 'o'", "\"2024-01-04\"");
    EXPECT_SQL(
        "SELECT origin, payload FROM weir_dead_letters",
        "\"f\",\"{\\\"ts\\\":\\\"2024-01-02 00:00:00\\\",\\\"k\\\":\\\"b\\\",\\\"v\\\":\\\"x\\\"}\";\"f\",\"row\"");
    EXPECT_SQL("SELECT CAST(key || value AS TEXT) FROM weir_flow_states", "\"a3\";\"c4\"");
    EXPECT_SQL("SELECT last_error FROM weir_flow_definitions WHERE name = 'f'", "\"oops\"");
}

static void a_commit_holds_results_letters_and_state(void)
{
    for (size_t i = 0; i < COUNT_OF(constraints); i++) {
        struct rig rig;
        struct fixture *fixture = rig_open(&rig, "", "idle = 'off'");
        struct records letters = {0};
        struct batch *state = state_of("a1b2a3b-c4");
        fixture_sql(
            fixture,
            "CREATE STREAM o (ts TIMESTAMP, k TEXT, v LONG %s); CREATE TABLE t (ts, k, v INT, PRIMARY KEY (ts, k));"
            "CREATE FLOW f s o t; CREATE FLOW next o",
            constraints[i]);
        records_reject(&letters, 0, "late", text_of("row"));
        struct flow_rows parts[] = {
            part_of("o", "1a1 2bx", false, day(2)),
            part_of("t", "1-1 1a5 1b6 2-7", false, INSTANT_NEVER),
            part_of("o", "", false, day(2)),
            part_of("t", "1b0 2-0", true, INSTANT_NEVER),
            part_of("o", "9a3 3a4", false, INSTANT_NEVER),
            part_of("t", "1-2", false, INSTANT_NEVER),
            part_of("o", "", false, day(4)),
        };
        struct flow_commit commit = {"f", .letters = &letters, .state = state, .last_error = "oops"};
        EXPECT_TEXT(commit_parts(&rig, commit, parts, COUNT_OF(parts)), "1 rejected", constraints[i]);
        EXPECT_TEXT(buffer_string(&rig.heard), i == 0 ? "o 1-2@1;o 2-4@2;o 4-4;" : "o 1-2;o 2-4;o 4-4;", "marks");
        expect_committed(fixture);

        commit.generation = catalog_find_flow(store_catalog(fixture->store), text_of("f"))->generation;
        EXPECT_SQL("CREATE FLOW f s o t", "");
        parts[0] = part_of("o", "5a5", false, day(9));
        EXPECT_TEXT(commit_parts(&rig, commit, parts, 1), "stale", "after the flow was saved again");
        commit = (struct flow_commit){"f", .letters = &letters, .only_counts_letters = true, .last_error = "oops"};
        parts[0] = part_of("o", "", false, INSTANT_NEVER);
        EXPECT_TEXT(commit_parts(&rig, commit, parts, 1), "0 rejected", "with letters that are only counted");
        fixture_reopen(fixture);
        expect_committed(fixture);
        EXPECT_SQL("SELECT dropped_rows FROM weir_streams WHERE name = 'weir_dead_letters'", "1");
        records_free(&letters);
        batch_release(state);
        rig_close(&rig);
    }
}

static void a_target_takes_the_lowest_watermark_of_its_flows(void)
{
    static const struct {
        const char *flow;
        int day;
        const char *wanted;
    } steps[] = {{"f", 5, "null"}, {"g", 3, "3"}, {"g", 9, "5"}, {"f", 7, "7"}, {"f", 12, "9"}};

    for (size_t i = 0; i < COUNT_OF(constraints); i++) {
        struct rig rig;
        struct fixture *fixture = rig_open(&rig, "", "idle = 'off'");
        fixture_sql(fixture, "CREATE STREAM o (ts TIMESTAMP, v ANY %s); CREATE FLOW f s o; CREATE FLOW g s o",
                    constraints[i]);
        for (size_t step = 0; step < COUNT_OF(steps); step++) {
            struct flow_rows part = part_of("o", "9a1", false, day(steps[step].day));
            if (step == 4)
                fixture_reopen(fixture);
            commit_parts(&rig, (struct flow_commit){.flow = steps[step].flow}, &part, 1);
            EXPECT_SQL("SELECT 0 + strftime('%d', watermark) FROM weir_streams WHERE name = 'o'", steps[step].wanted);
        }
        rig_close(&rig);
    }
}

static void definitions_follow_their_transaction_and_guard_the_schema(void)
{
    struct rig rig;
    struct fixture *fixture = rig_open(&rig, "", "idle = 'off'");

    rig.definitions = 0;
    EXPECT_SQL("CREATE FLOW f s o t; ASSERT 0", "constraint: ...");
    EXPECT(store_catalog(fixture->store)->flow_count == 0 && rig.definitions == 0, "it was undone");
    EXPECT_SQL("CREATE FLOW f s weir_o", "denied: ...");
    EXPECT_SQL("CREATE FLOW f s o t; INSERT INTO o VALUES ('2024-01-01', 'a', '1'), ('2024-01-02', 'b', 2.5)", "");
    EXPECT(rig.definitions == 1 && catalog_find(store_catalog(fixture->store), text_of("o"))->options.panes, "made");
    EXPECT_SQL("SELECT v FROM o", "\"1\";2.5");
    EXPECT_SQL("REBUILD FLOW o '2024-01-02'", "");
    EXPECT_SQL("SELECT k FROM o", "\"a\"");
    EXPECT_SQL("DROP STREAM s", "conflict: stream \"s\" is in use by flow \"f\"");
    EXPECT_SQL("DROP STREAM o", "conflict: stream \"o\" is in use by flow \"f\"");
    EXPECT_SQL("ALTER TABLE t RENAME TO u", "conflict: table \"t\" is in use by flow \"f\"");
    EXPECT_SQL("DROP TABLE t; CREATE TABLE t (k PRIMARY KEY)", "");
    EXPECT_SQL("CREATE TABLE trap (n)", "conflict: trapped");
    EXPECT_SQL("DELETE FROM weir_flow_inputs", "denied: ...");
    EXPECT_SQL("DROP FLOW f; DROP STREAM s; DROP STREAM o; DROP TABLE t", "");
    rig_close(&rig);
}

static bool append_entry(void *context, struct text key, struct text value, struct error *error)
{
    (void)error;
    buffer_printf(context, "%.*s%.*s", TEXT_SHOWN(key), TEXT_SHOWN(value));
    return true;
}

static void append_ids(struct buffer *out, struct batch *rows)
{
    for (uint32_t row = 0; row < rows->row_count; row++)
        buffer_printf(out, "%lld", (long long)rows->ids[row]);
    buffer_append_byte(out, '/');
    batch_clear(rows);
}

struct reading {
    struct table *streams[3];
    struct buffer *out;
};

static bool read_everything(void *context, struct snapshot *snapshot, struct error *error)
{
    struct reading *reading = context;
    struct batch *rows = batch_new(2);
    struct history_place place = {INSTANT_NEVER, 0};
    struct flow_position position;
    struct arena arena = {0};
    struct mark marks[3];
    size_t count = COUNT_OF(marks);
    uint64_t generation = 0;
    bool ok = flow_read_position(snapshot, "F", &arena, &generation, &position, error) &&
              flow_read_state(snapshot, "f", append_entry, reading->out, error) &&
              flow_read_marks(snapshot, reading->streams, 3, position.ordinal, marks, &count, error);

    buffer_printf(reading->out, " %.*s ", TEXT_SHOWN(position.bytes));
    for (size_t i = 0; ok && i < count; i++)
        buffer_printf(reading->out, "%s%lld ", marks[i].stream->name, (long long)marks[i].end_rowid);
    for (int64_t next = 2; ok && next < 7; append_ids(reading->out, rows))
        ok = flow_read_rows(snapshot, reading->streams[0], &next, 7, 3, rows, error);
    buffer_append_byte(reading->out, ' ');
    for (bool more = true; ok && more; append_ids(reading->out, rows))
        ok = flow_read_history(snapshot, reading->streams[0], &place, 7, 2, rows, &more, error);
    arena_free(&arena);
    batch_release(rows);
    return ok;
}

static void read_done(void *context, struct result *result, const struct error *error)
{
    (void)result;
    buffer_append_string(context, error ? error->message : "");
}

/* Gives `test` what to add to the input's two columns: nothing, and then as many as a stream may have. */
static void with_each_width(void (*test)(const char *more_columns))
{
    struct buffer columns = {0};

    for (int i = 2; i < MAX_COLUMNS; i++)
        buffer_printf(&columns, ", c%d LONG", i);
    test("");
    test(buffer_string(&columns));
    buffer_free(&columns);
}

static void read_in_slices(const char *more_columns)
{
    struct rig rig;
    struct fixture *fixture = rig_open(&rig, more_columns, "idle = 'off'");
    struct batch *state = state_of("b2a1");
    struct error error;

    EXPECT_SQL("CREATE FLOW f s o; CREATE FLOW g o", "");
    run_commit(&rig, (struct flow_commit){"f", .state = state});
    fixture_ingest(fixture, "s", "ts\n2024-01-03\n2024-01-02\n2024-01-01\n2024-01-02\n");
    fixture_ingest(fixture, "o", "k\na\n");
    fixture_ingest(fixture, "s", "ts\n2024-01-02\n2024-01-02\n2024-01-01\n");
    fixture_ingest(fixture, "o", "k\nb\n");
    struct catalog *catalog = catalog_retain(store_catalog(fixture->store));
    struct table *input = catalog_find(catalog, text_of("s"));
    struct reading reading = {{input, catalog_find(catalog, text_of("o")), input}, &rig.outcome};
    EXPECT_SQL("DELETE FROM s WHERE rowid = 4", "");
    if (input->column_count < MAX_COLUMNS)
        EXPECT_SQL("ALTER STREAM s ADD COLUMN more TEXT", "");
    buffer_clear(&rig.outcome);
    request_start(request_new_file_scan(fixture->store, 0, read_everything, &reading, &error), read_done, &rig.outcome);
    fixture_drain(fixture);
    EXPECT_TEXT(buffer_string(&rig.outcome), "a1b2 new s5 o2 s8 235/6/ 32/56/1/", "what was read");
    catalog_release(catalog);
    batch_release(state);
    rig_close(&rig);
}

static void a_snapshot_gives_state_marks_and_rows_in_slices(void)
{
    with_each_width(read_in_slices);
}

static void note_release(struct ingest *ingest)
{
    buffer_printf(ingest->context, "%s:%llu,%llu ", ingest->into, (unsigned long long)ingest->late,
                  (unsigned long long)ingest->expired);
    ingest_free(ingest);
}

static void send(struct rig *rig, const char *into, const char *file, const void *origin)
{
    struct ingest *ingest = fixture_decode(&rig->fixture, into, file, &rig->outcome);
    uint64_t seq = store_seq(rig->fixture.store);

    ingest->origin = origin;
    ingest->done = note_release;
    ingest_start(ingest);
    while (store_durable_seq(rig->fixture.store) <= seq)
        workers_wait(rig->fixture.workers);
}

static void replies_wait_at_the_gate_in_the_order_of_their_origin(void)
{
    for (size_t i = 0; i < COUNT_OF(constraints); i++) {
        struct rig rig;
        struct fixture *fixture = rig_open(&rig, constraints[i], "keep = '2d', watermark = '0s'");
        EXPECT_SQL("CREATE FLOW f s o", "");
        rig.passed = 0;
        send(&rig, "s", "ts,n\n2024-01-01,1\n2024-01-02,2\n2024-01-04,3\n2024-01-01,x\n", &rig);
        uint64_t first = flows_ordinal(fixture->store);
        send(&rig, "o", "k\na\n", &rig);
        send(&rig, "s", "ts,n\n2024-01-05,4\n", &rig);
        send(&rig, "o", "k\nb\n", &rig);
        send(&rig, "o", "k\nc\n", NULL);
        EXPECT_TEXT(buffer_string(&rig.outcome), "o:0,0 ", "only another origin's, which no flow reads");
        rig.passed = first;
        flows_release(fixture->store);
        workers_poll(fixture->workers);
        EXPECT_TEXT(buffer_string(&rig.outcome), "o:0,0 s:1,1 o:0,0 ", "up to the next that must wait");
        fixture_drain(fixture);
        EXPECT_TEXT(buffer_string(&rig.outcome), "o:0,0 s:1,1 o:0,0 s:1,0 o:0,0 ", "draining opens the gate");
        rig_close(&rig);
    }
}

static void trim_to(struct fixture *fixture, const char *rows)
{
    for (int64_t end_ns = clock_steady_ns() + 30 * NS_PER_SECOND; clock_steady_ns() < end_ns;) {
        store_tick(fixture->store);
        fixture_drain(fixture);
        if (strcmp(fixture_sql(fixture, "SELECT group_concat(n, '') + 0 FROM s"), rows) == 0)
            return;
    }
    EXPECT_SQL("SELECT group_concat(n, '') + 0 FROM s", rows);
}

static void trim_behind_a_flow(const char *more_columns)
{
    struct rig rig;
    struct fixture *fixture = rig_open(&rig, more_columns, "keep_rows = 1, persist = false");

    EXPECT_SQL("CREATE FLOW f s", "");
    fixture_ingest(fixture, "s", "ts,n\n2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n2024-01-04,4\n2024-01-05,5\n");
    uint64_t seq = store_seq(fixture->store);
    trim_to(fixture, "12345");
    EXPECT(store_seq(fixture->store) == seq, "waiting commits nothing");
    pass(&rig, "f", (struct flow_cursor){"s", 6, day(2)});
    trim_to(fixture, "2345");
    pass(&rig, "f", (struct flow_cursor){"s", 4, INSTANT_NEVER});
    trim_to(fixture, "45");
    EXPECT_SQL("SELECT date(dropped_until) FROM weir_stream_cuts", "\"2024-01-03\"");
    fixture_reopen(fixture);
    EXPECT_SQL("SELECT date(dropped_until) FROM weir_stream_cuts", "\"2024-01-05\"");
    rig_close(&rig);
}

static void retention_waits_for_flows(void)
{
    with_each_width(trim_behind_a_flow);
}

UNIT_MAIN(UNIT_TEST(each_arrival_makes_one_mark), UNIT_TEST(triggers_dead_letters_and_idle_time_show_in_marks),
          UNIT_TEST(marks_go_when_every_flow_has_passed_them), UNIT_TEST(a_commit_holds_results_letters_and_state),
          UNIT_TEST(a_target_takes_the_lowest_watermark_of_its_flows),
          UNIT_TEST(definitions_follow_their_transaction_and_guard_the_schema),
          UNIT_TEST(a_snapshot_gives_state_marks_and_rows_in_slices),
          UNIT_TEST(replies_wait_at_the_gate_in_the_order_of_their_origin), UNIT_TEST(retention_waits_for_flows))
