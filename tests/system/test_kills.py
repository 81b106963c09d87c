"""kill -9 at seeded random moments, while rows stream in and SQL writes. $WEIR_KILLS sets how many."""

import concurrent.futures
import contextlib
import http.client
import itertools
import os
import time

import harness
import wire

KILLS = int(os.environ.get("WEIR_KILLS", "25"))
SCHEMA = """
    CREATE STREAM ticks (batch INT, note TEXT);
    CREATE STREAM recent (batch INT) WITH (keep_rows = 100);
    CREATE TABLE quotes (slot INTEGER PRIMARY KEY, batch INT);
    CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INT);
    CREATE TABLE ledger (batch INT, account REFERENCES accounts, amount INT);
    CREATE TRIGGER booked AFTER INSERT ON ledger
        BEGIN UPDATE accounts SET balance = balance + new.amount WHERE id = new.account; END;
    INSERT INTO accounts VALUES (1, 0), (2, 0)"""
TRANSFER = "INSERT INTO ledger VALUES (?1, 1, -?2); INSERT INTO ledger VALUES (?1, 2, ?2)"
ROWS = 20


class Writer:
    """Writes numbered batches in order until its server dies, and goes on from what the next server has."""

    def __init__(self):
        self.sent = self.acknowledged = self.seq = 0

    def take(self, server, count=None):
        """Writes until `count` batches are acknowledged, and returns how many were."""
        first = self.acknowledged
        for self.acknowledged, self.seq in itertools.islice(self.write(server), count):
            pass
        return self.acknowledged - first

    def run_until_killed(self, server):
        with contextlib.suppress(ConnectionError, http.client.HTTPException):
            self.take(server)


class Appender(Writer):
    """Keeps several batches in flight on the data port. Some are large, so that a kill can fall inside a commit."""

    def __init__(self, random):
        super().__init__()
        self.random = random

    def connect(self, server):
        self.connection = wire.Connection(server, server.data_port)
        self.definition = self.connection.define("ticks", batch="INT", note="TEXT")

    def write(self, server):
        while True:
            first = self.sent + 1
            for self.sent in range(first, first + self.random.randint(1, 4)):
                note = "x" * self.random.choice([0, 20_000])
                self.connection.send_rows(self.definition, *[[self.sent, note]] * ROWS)
            for batch in range(first, self.sent + 1):
                if (reply := self.connection.receive()) is None:
                    return
                assert reply.receipt.accepted == ROWS, reply
                yield batch, reply.receipt.seq


class Poster(Writer):
    """Sends one HTTP request at a time."""

    def __init__(self, post):
        super().__init__()
        self.post = post

    def write(self, server):
        for self.sent in itertools.count(self.sent + 1):
            yield self.sent, self.post(server, self.sent)["seq"]


def transfer(server, batch):
    return server.sql(TRANSFER, [batch, batch % 97])


def upsert(server, batch):
    return server.ingest("quotes", [{"slot": slot, "batch": batch} for slot in range(ROWS)])


def append_past_retention(server, batch):
    return server.ingest("recent", [{"batch": batch}] * ROWS)


def migrate(server, batch):
    return server.sql(f"DROP TABLE IF EXISTS version_{batch - 1}; CREATE TABLE version_{batch} AS SELECT {batch} AS n")


class Kills(harness.ServerTest):
    def kill_under_load(self, writers, random):
        """The kill follows one writer's acknowledgement, at once or a moment later, wherever the others are."""
        leader = writers[random.choice(["ticks", random.choice(list(writers))])]
        count, delay = random.randint(1, 6), random.choice([0, 0, random.random() * 0.005])
        with concurrent.futures.ThreadPoolExecutor(len(writers)) as pool:
            runs = [pool.submit(writer.run_until_killed, self.server) for writer in writers.values()
                    if writer is not leader]
            try:
                self.assertEqual(leader.take(self.server, count), count)
                if delay:
                    time.sleep(delay)
            finally:
                self.server.kill()
        for run in runs:
            run.result()

    def last_of_whole_batches(self, table, size):
        rows = self.server.rows(f"SELECT batch, count(*) FROM {table} GROUP BY 1")
        self.assertEqual(rows, [[batch, size] for batch in range(1, len(rows) + 1)], table)
        return len(rows)

    def stored_batches(self):
        """The last batch of each writer, after checking that none is half there."""
        quotes = self.server.rows("SELECT batch, count(*) FROM quotes GROUP BY 1") or [[0, ROWS]]
        recent = self.server.rows("SELECT batch, count(*) FROM recent GROUP BY 1 ORDER BY 1 DESC LIMIT 5")
        versions = self.server.rows("SELECT name FROM sqlite_schema WHERE name GLOB 'version_*'")
        newest = recent[0][0] if recent else 0
        self.assertEqual([count for _, count in quotes], [ROWS])
        self.assertEqual(recent, [[batch, ROWS] for batch in range(newest, 0, -1)[:5]])
        self.assertLessEqual(len(versions), 1)
        self.assertEqual(self.server.rows("SELECT balance FROM accounts ORDER BY id"), self.server.rows(
            "SELECT (SELECT coalesce(sum(amount), 0) FROM ledger WHERE account = id) FROM accounts ORDER BY id"))
        return {"ticks": self.last_of_whole_batches("ticks", ROWS), "ledger": self.last_of_whole_batches("ledger", 2),
                "quotes": quotes[0][0], "recent": newest,
                "versions": self.server.value(f"SELECT n FROM {versions[0][0]}") if versions else 0}

    def test_what_was_acknowledged_is_kept_and_nothing_is_half_there(self):
        random = harness.seeded_random()
        posts = {"ledger": transfer, "quotes": upsert, "recent": append_past_retention, "versions": migrate}
        writers = {name: Poster(post) for name, post in posts.items()}
        writers["ticks"] = Appender(harness.seeded_random("ticks"))
        self.server.sql(SCHEMA)
        for kill in range(KILLS):
            writers["ticks"].connect(self.server)
            self.kill_under_load(writers, random)
            self.server.start()
            seq = self.server.sql("SELECT 1")["seq"]
            for name, stored in self.stored_batches().items():
                writer = writers[name]
                self.assertTrue(writer.acknowledged <= stored <= writer.sent,
                                f"kill {kill}: {name} has {stored} batches, of {writer.acknowledged} acknowledged "
                                f"and {writer.sent} sent")
                self.assertGreaterEqual(seq, writer.seq)
                writer.sent = writer.acknowledged = stored
            self.assertEqual(self.server.file_rows("PRAGMA integrity_check"), [["ok"]])
        self.assertTrue(all(writer.seq for writer in writers.values()), "a writer never had a turn")
