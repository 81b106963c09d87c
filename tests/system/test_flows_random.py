"""Flows over seeded random rows, with kill -9 at random moments. $WEIR_CASES sets how many cases each test draws,
and $WEIR_FIRST the first one."""

import calendar
import collections
import itertools
import math
import os
import time
import unittest
from random import Random

import harness
import wire
from flow_models import BUSY, FLOWS, NEVER, START, Arrival, time_text

FIRST = int(os.environ.get("WEIR_FIRST", "0"))
CASES = range(FIRST, FIRST + int(os.environ.get("WEIR_CASES", "1")))
START_NS = calendar.timegm(START.timetuple()) * 10**9
TICK_MS = 250  # coarse, so that rows often fall on the edge of a window or on the watermark
TRAIL_MS = 2000
END_MS = 30 * 86400 * 1000
SLOW_STEP = "WHERE length(hex(zeroblob(100000 + id))) > 0"  # so that a short history takes several commits
SCHEMA = "".join(f"CREATE STREAM {name} (ts TIMESTAMP, id LONG, k TEXT, v LONG) WITH (watermark = '{TRAIL_MS}ms');"
                 for name in "ab") + "CREATE TABLE names (key TEXT PRIMARY KEY, name TEXT)"


def draw_batches(random, count, in_order, sizes=(1, 3, 10, 30) * 10 + (600,)):
    """A list of (stream, rows), with rows as (ms, id, k, v)."""
    keys = [None, *(f"k{number}" for number in range(random.choice([2, 6, 40])))]
    ids, now, batches = itertools.count(1), 60_000, []
    for stream in itertools.islice(itertools.cycle("aab"), count):
        rows = []
        # In order, no time is in both streams: nothing says which of two such rows history takes first.
        now += TICK_MS if in_order else 0
        for _ in range(random.choice(sizes)):
            now += TICK_MS * random.choices([0, 1, 2, 30], [20, 20, 10, 1])[0]
            delay = 0 if in_order else TICK_MS * random.randint(0, random.choice([0, 8, 20, 60]))
            rows.append((now - delay, next(ids), random.choice(keys), random.choice([None, *range(-3, 9)])))
        batches.append((stream, rows))
    return batches


def create(name, verb="CREATE FLOW IF NOT EXISTS", spare=False):
    """With `spare`, the flow gives the same results from another state."""
    steps = FLOWS[name].steps
    if spare:
        steps = steps.replace("AGGREGATE", "AGGREGATE max(id) AS spare,") + " |> DROP spare"
    return f"{verb} {name} AS {steps} |> INTO {name}_out"


class Run:
    """A server, and a client that repeats whatever a kill left unanswered. Without `kills`, it has none."""

    def __init__(self, test, file, random, kills=False):
        self.server = test.start_server(file=file)
        self.random = random
        self.chances_to_pass = random.randint(0, 5) if kills else math.inf
        self.numbers = collections.Counter()
        self.server.sql(SCHEMA)
        self.connect()

    def connect(self):
        self.client = wire.Connection(self.server)
        self.producer = wire.Connection(self.server, self.server.data_port)
        fields = [wire.pb.Column(name=name, type=type_name)
                  for name, type_name in dict(ts="TIMESTAMP", id="LONG", k="TEXT", v="LONG").items()]
        self.definitions = {name: self.producer.send(define=wire.pb.Define(into=name, fields=fields, producer=name))
                            for name in "ab"}
        for definition in self.definitions.values():
            self.producer.expect(definition, "done")

    def may_crash(self):
        """At one call in a few, kills the server at once or a moment later, and starts it again."""
        self.chances_to_pass -= 1
        if self.chances_to_pass >= 0:
            return False
        self.chances_to_pass = self.random.randint(0, 5)
        time.sleep(self.random.choice([0, 0.002, 0.01, 0.04]) * self.random.random())
        self.crash()
        return True

    def crash_when_it_moves(self):
        """Of its one flow: kills the server once a further piece of history is on disk, unless that was the last."""
        progress = "SELECT iif(lag > 0, steps, NULL) FROM weir_flows"
        before = self.server.value(progress)
        harness.wait_until(lambda: before is None or self.server.value(progress) != before, "the flow to move")
        self.server.sql("REPLACE INTO names VALUES ('synced', random())")
        self.crash()

    def crash(self):
        self.server.restart(kill=True)
        self.client.close()
        self.producer.close()
        self.connect()

    def send(self, batches):
        """All at once. A kill follows a random number of their receipts."""
        unanswered = collections.deque()
        for stream, rows in batches:
            self.numbers[stream] += 1
            packed = wire.pack(*[[wire.Time(START_NS + ms * 10**6), *rest] for ms, *rest in rows])
            unanswered.append((stream, self.numbers[stream], packed))
        while unanswered:
            requests = [self.producer.send(append=wire.pb.Append(definition=self.definitions[stream], number=number,
                                                                 rows=rows)) for stream, number, rows in unanswered]
            moment = self.random.randrange(len(requests))
            for index, request in enumerate(requests):
                if index == moment and self.may_crash():
                    break
                assert self.producer.expect(request, "receipt").total_rejected == 0
                unanswered.popleft()

    def sql(self, text, settled=False):
        """For statements that do no harm twice. A kill may come before the reply, or during the work that follows."""
        while True:
            if settled:
                self.settle()
            request = self.client.send(sql=wire.statement(text))
            if not self.may_crash():
                break
        self.client.rows(request)
        self.may_crash()

    def settle(self):
        self.server.wait_for_rows(BUSY, [])

    def finish(self):
        self.sql("".join(f"RESUME FLOW {name};" for name in FLOWS))
        self.sql("".join(f"ADVANCE STREAM {stream} TO '{time_text(END_MS)}';" for stream in "ab"))
        self.settle()

    def results(self, name, columns="*"):
        return self.server.rows(f"SELECT {columns} FROM {name}_out")

    def letters(self, name):
        return [row_id for [row_id] in self.server.rows(
            "SELECT payload ->> 'id' FROM weir_dead_letters WHERE origin = ?", [name])]


class Story:
    """Does the same to each run, and keeps what each flow has read."""

    def __init__(self, runs, random):
        self.runs, self.random = runs, random
        self.watermarks = dict.fromkeys("ab", NEVER)
        self.names = {}
        self.read = {name: [] for name in FLOWS}
        self.late_before = collections.defaultdict(list)  # dead letters stay when a rebuild takes their rows in
        self.paused = set()

    def sql(self, text, settled=False):
        for run in self.runs:
            run.sql(text, settled)

    def send(self, batches):
        for run in self.runs:
            run.send(batches)
        for stream, rows in batches:
            for read in self.read.values():
                read += [Arrival(stream, *row, self.watermarks, self.names.get(row[2])) for row in rows]
            self.raise_watermark(stream, max(ms for ms, *_ in rows) - TRAIL_MS)

    def raise_watermark(self, stream, ms):
        self.watermarks = {**self.watermarks, stream: max(self.watermarks[stream], ms)}

    def read_as_history(self, name):
        self.read[name] = sorted((row._replace(watermarks=dict.fromkeys("ab", NEVER), name=self.names.get(row.k))
                                  for row in self.read[name]), key=lambda row: (row.ms, row.id))

    def create(self):
        self.sql(";".join(map(create, FLOWS)))
        for name in FLOWS:
            self.read_as_history(name)

    def advance(self):
        stream = self.random.choice("ab")
        ms = max(*self.watermarks.values(), 0) + TICK_MS * self.random.randint(-8, 16)
        self.sql(f"ADVANCE STREAM {stream} TO '{time_text(ms)}'")
        self.raise_watermark(stream, ms)

    def pause(self):
        names = self.random.sample(list(FLOWS), 5)
        self.paused.update(names)
        self.sql("".join(f"PAUSE FLOW {name};" for name in names))

    def resume(self):
        self.sql("".join(f"RESUME FLOW {name};" for name in sorted(self.paused)) or "SELECT 1")
        self.paused.clear()

    def replace(self):
        self.sql(";".join(create(name, "CREATE OR REPLACE FLOW", FLOWS[name].forgets and self.random.random() < 0.5)
                          for name in self.random.sample(list(FLOWS), 8)))

    def rename(self):
        """A flow that is behind would see the new name for older rows."""
        key, name = f"k{self.random.randrange(3)}", f"name {self.random.randrange(1000)}"
        self.resume()
        self.sql(f"REPLACE INTO names VALUES ('{key}', '{name}')", settled=True)
        self.names[key] = name

    def rebuild(self):
        """It goes as far as the flow had come, so the model must know how far that is."""
        names = self.random.sample([name for name in FLOWS if name != "chained"], 6)
        self.resume()
        self.sql("".join(f"REBUILD FLOW {name};" for name in names), settled=True)
        for name in names + ["chained"] * ("tumbling" in names):
            self.late_before[name] += FLOWS[name].model(self.read[name])[1] if FLOWS[name].model else []
            self.read_as_history(name)


class RandomFlows(harness.SystemTest):
    def for_each_case(self, check):
        for case in CASES:
            with self.subTest(WEIR_FIRST=case):
                random = harness.seeded_random(f"{check.__name__} {case}")
                calm = Run(self, f"calm-{case}.db", Random(0))
                rough = Run(self, f"rough-{case}.db", Random(random.random()), kills=True)
                try:
                    check(random, calm, rough)
                finally:
                    calm.server.stop()
                    rough.server.stop()

    def assert_same(self, got, expected, what):
        got, expected = (collections.Counter(harness.exact(rows)) for rows in (got, expected))
        self.assertTrue(got == expected, f"{what}: of {expected.total()}, {(expected - got).total()} are missing, as "
                        f"{sorted(expected - got)[:5]}, and {(got - expected).total()} are surplus, as "
                        f"{sorted(got - expected)[:5]}")

    def assert_runs_agree(self, calm, rough):
        for name in FLOWS:
            with self.subTest(name):
                self.assertTrue(calm.results(name), f"{name} gave nothing")
                self.assert_same(rough.results(name), calm.results(name), f"the results of {name}")
                self.assert_same(rough.letters(name), calm.letters(name), f"the dead letters of {name}")

    def assert_models_agree(self, story, run):
        for name, flow in FLOWS.items():
            if flow.model:
                with self.subTest(name):
                    results, late_ids = flow.model(story.read[name])
                    self.assert_same(run.results(name, flow.columns), results, f"{name} against its model")
                    self.assert_same(run.letters(name), story.late_before[name] + late_ids, f"the late rows of {name}")

    def check_edits(self, random, calm, rough):
        story = Story([calm, rough], random)
        edits = [story.advance, story.pause, story.resume, story.replace, story.rename, story.rebuild]
        edits = [story.create, *random.sample(edits * 2, 2 * len(edits))]
        batches = iter(draw_batches(random, 8 * (len(edits) + 1), in_order=False))
        story.send(list(itertools.islice(batches, random.choice([0, 8]))))
        for edit in edits:
            edit()
            story.send(list(itertools.islice(batches, random.randint(1, 8))))
        calm.finish()
        rough.finish()
        self.assert_models_agree(story, calm)
        self.assert_runs_agree(calm, rough)

    def check_history(self, random, calm, rough):
        batches = draw_batches(random, 60, in_order=True)
        seam = random.choice([len(batches), random.randrange(len(batches))])
        live, stored = Story([calm], random), Story([rough], random)
        for story, history in (live, []), (stored, batches[:seam]):
            story.sql("REPLACE INTO names VALUES ('k0', 'zero')")
            story.names["k0"] = "zero"
            story.send(history)
            story.create()
            story.send(batches[len(history):])
        calm.finish()
        rough.finish()
        self.assert_models_agree(live, calm)
        self.assert_runs_agree(calm, rough)

    def test_a_kill_between_two_commits_of_a_history_a_replay_or_a_rebuild_changes_nothing(self):
        random = harness.seeded_random(self.id())
        run = Run(self, "weir.db", random)
        story = Story([run], random)
        batches = draw_batches(random, 40, in_order=False, sizes=[30])
        story.send(batches[:-5])
        story.read_as_history("tumbling")
        replace = create("tumbling", "CREATE OR REPLACE FLOW", spare=True)
        for statement in create("tumbling"), replace, "REBUILD FLOW tumbling":
            run.sql(statement.replace("FROM a", f"FROM a |> {SLOW_STEP}"))
            run.crash_when_it_moves()
            run.settle()
            if statement == replace:
                story.send(batches[-5:])
            if "REBUILD" in statement:
                story.read_as_history("tumbling")
            windows, _ = FLOWS["tumbling"].model(story.read["tumbling"])
            self.assert_same(run.results("tumbling", FLOWS["tumbling"].columns),
                             [window for window in windows if window[1] <= time_text(story.watermarks["a"])], statement)

    def test_rows_in_any_order_give_a_group_by_through_kills_and_edits(self):
        self.for_each_case(self.check_edits)

    def test_rows_in_order_give_over_history_what_they_give_live(self):
        self.for_each_case(self.check_history)


if __name__ == "__main__":
    unittest.main()
