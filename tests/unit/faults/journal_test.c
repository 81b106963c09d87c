/* Memory runs out while a transaction is recorded or replayed. It may fail then, but the files must never differ. */
#include "tests/unit/faults/support.h"
#include "tests/unit/store/support_journal.h"

#define TRIALS 40

static const char setup[] = "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, a); CREATE TABLE c (r);"
                            "CREATE TABLE k (a PRIMARY KEY, b) WITHOUT ROWID; CREATE VIRTUAL TABLE f USING fts5(x)";
static const char work[] = "INSERT INTO t (a) VALUES (random()), (hex(random())); DELETE FROM t WHERE id % 3 = 0;"
                           "REPLACE INTO k VALUES ('a', random()), ('b', random()); INSERT INTO f VALUES (random());"
                           "DROP TABLE c; CREATE TABLE c AS SELECT random() AS r; CREATE INDEX i ON c (r)";

/* Returns how many allocations were tried. */
static long try_commit(struct pair *pair, struct fault fault)
{
    struct session *writer = &pair->writer.session;
    struct session *follower = &pair->follower.session;
    struct catalog *committed = catalog_retain(follower->catalog);
    struct transcript *transcript = NULL;
    struct group group = {0};
    struct error error = {0};

    trial_begin("allocation %ld", fault.at);
    REQUIRE(db_exec(writer->db, &error, "BEGIN") && db_exec(follower->db, &error, "BEGIN"));
    writer->schema_touched = true;
    fault_arm(fault);
    journal_note_remade(pair->journal, "c");
    bool ok = journal_note_write(pair->journal, &error) && db_exec(writer->db, &error, "%s", work) &&
              !session_lost(writer) && (transcript = journal_finish(pair->journal, &error)) != NULL &&
              journal_replay(follower, pair->follower.before, &pair->follower.appender, &transcript, 1, &group, &error);
    long count = fault_count();
    fault_heal();
    EXPECT(ok || (fault.at != LONG_MAX && error.code != ERROR_NONE), "%s: %s", trial_name(), error.message);
    if (ok) {
        REQUIRE(db_exec(writer->db, &error, "COMMIT") && db_exec(follower->db, &error, "COMMIT"));
        catalog_release(committed);
    } else {
        db_roll_back(writer->db);
        db_roll_back(follower->db);
        catalog_release(follower->catalog);
        follower->catalog = committed;
    }
    db_roll_back(pair->follower.before);
    group_clear(&group);
    REQUIRE(pair_agrees(pair, trial_name()));
    return count;
}

static void sweep_commit(enum fault_kind kind)
{
    const char *asked = getenv("WEIR_TRIALS");
    struct pair pair;

    fault_install_sqlite_allocator();
    pair_open(&pair);
    REQUIRE(pair_write(&pair, setup) && pair_agrees(&pair, setup));
    long count = try_commit(&pair, (struct fault){kind, LONG_MAX, 0});
    long stride = 1 + count / (asked ? strtol(asked, NULL, 10) : TRIALS);
    CU_ASSERT(count > TRIALS);
    for (long at = 1 + (long)(unit_seed() % (uint64_t)stride); at <= count; at += stride)
        try_commit(&pair, (struct fault){kind, at, 1});
    pair_close(&pair);
}

static void one_of_weirs_allocations_fails(void)
{
    sweep_commit(FAULT_ALLOCATION);
}

static void one_of_sqlites_allocations_fails(void)
{
    sweep_commit(FAULT_SQLITE_ALLOCATION);
}

UNIT_MAIN(UNIT_TEST(one_of_weirs_allocations_fails), UNIT_TEST(one_of_sqlites_allocations_fails))
