"""Random writes go to Weir and to plain SQLite. Each push must leave the copy equal to SQLite's answer at its commit.

$WEIR_ROUNDS sets how many writes each test makes.
"""

import bisect
import collections
import concurrent.futures
import os
import sqlite3

import harness
import workload

ROUNDS = int(os.environ.get("WEIR_ROUNDS", "150"))
QUERY_COUNT = 40

State = collections.namedtuple("State", "seq rows identities")


class Follower:
    """One collection, beside the answers that SQLite gave to its query after each commit."""

    def __init__(self, query):
        self.query = query
        self.states = []
        self.watch = None

    def record(self, seq, reference):
        rows, identities = ([list(row) for row in reference.execute(sql, self.query.params)]
                            for sql in (self.query.reference, self.query.identities))
        self.states.append(State(seq, rows, sorted(harness.exact(identities))))

    def open(self, server):
        self.watch = server.watch(self.query.sql, self.query.params)

    def position(self):
        return bisect.bisect_right(self.states, self.watch.seq, key=lambda state: state.seq) - 1

    def keyed(self, rows):
        return harness.exact(row[:self.query.key_size] for row in rows)

    def ids(self):
        return dict(zip(self.keyed(self.watch.by_id.values()), self.watch.by_id))

    def check_copy(self):
        expected = self.states[self.position()].rows
        assert self.watch.equals(expected), f"{self.query} at {self.watch.seq}:\n{self.watch.rows}\nnot\n{expected}"

    def catch_up(self):
        self.check_copy()
        while not self.watch.equals(self.states[-1].rows):
            first, ids = self.position(), self.ids()
            try:
                changes = self.watch.next_push()
            except TimeoutError:
                raise AssertionError(f"{self.query} stayed at\n{self.watch.rows}\nnot\n{self.states[-1]}") from None
            self.check_copy()
            self.check_push(changes, self.states[first:self.position() + 1], ids)

    def check_push(self, changes, states, old_ids):
        """`states` runs from the last push to this one."""
        about = f"{self.query} at {self.watch.seq}: {changes}"
        assert self.watch.resets == 1, f"a reset without a change of schema: {about}"
        in_order = harness.exact if self.watch.ordered else lambda rows: None
        moved = any((state.identities, in_order(state.rows)) != (states[0].identities, in_order(states[0].rows))
                    for state in states)
        assert changes and moved, f"a push although the answer is unchanged: {about}"
        if self.query.key_size is None:
            return
        new_ids = self.ids()
        for key in set.intersection(*(set(self.keyed(state.rows)) for state in states)):
            assert new_ids[key] == old_ids[key], f"the row {key} got a new id: {about}"
            operations = [change["op"] for change in changes if change["id"] == old_ids[key]]
            assert len(states) > 2 or operations in ([], ["update"]), f"the row {key} took {operations}: {about}"


class RandomCollections(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.random = harness.seeded_random(self.id())
        self.reference = sqlite3.connect(":memory:", check_same_thread=False)
        self.addCleanup(self.reference.close)
        self.reference.executescript(f"PRAGMA foreign_keys = ON; {workload.TABLES}; {workload.STREAM_AS_TABLE}")
        seq = self.server.sql(f"{workload.TABLES}; {workload.STREAM}")["seq"]
        self.writes = workload.Writes(self.random)
        self.followers = [Follower(query) for query in workload.queries(self.random, QUERY_COUNT)]
        self.record(seq)

    def record(self, seq):
        for follower in self.followers:
            follower.record(seq, self.reference)

    def write(self):
        write = self.writes.next()
        request = "; ".join(write.statements)
        try:
            with self.reference:
                for sql in write.statements:
                    self.reference.execute(sql)
        except sqlite3.IntegrityError:
            self.assert_error(self.server.sql_error(request), "constraint")
            return
        reply = self.server.ingest(write.into, write.rows) if write.rows else self.server.sql(request)
        self.assertEqual(reply.get("errors", []), [], write)
        self.record(reply["seq"])

    def check_read(self, follower):
        query = follower.query
        ours, theirs = (harness.exact(rows) for rows in (self.server.rows(query.sql, query.params),
                                                         follower.states[-1].rows))
        self.assertEqual(*((ours, theirs) if follower.watch.ordered else (sorted(ours), sorted(theirs))), query)

    def test_one_commit_at_a_time(self):
        for follower in self.followers:
            follower.open(self.server)
        for _ in range(ROUNDS):
            self.write()
            for follower in self.followers:
                follower.catch_up()
            self.check_read(self.random.choice(self.followers))
        self.server.restart(kill=True)
        for follower in self.followers:
            self.check_read(follower)

    def test_collections_opened_during_writes(self):
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            writes = [pool.submit(self.write) for _ in range(ROUNDS)]
            for number, follower in enumerate(self.followers):
                writes[number * ROUNDS // (len(self.followers) + 1)].result()
                follower.open(self.server)
        for write in writes:
            write.result()
        for follower in self.followers:
            follower.catch_up()
