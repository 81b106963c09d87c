"""Flows over the streams `a` and `b`, and what each must give, worked out apart from the server.

A model takes the Arrivals that its flow has read, and returns its final results and the ids of the rows that were late.
Times are milliseconds since START.
"""

import collections
import contextlib
import datetime
import math
import sqlite3

START = datetime.datetime(2024, 1, 2)
NEVER = -math.inf
BUSY = "SELECT name, state, last_error FROM weir_flows WHERE lag > 0"
# `watermarks` holds each stream's just before the row came, and `name` is what the table `names` then had for its key.
Arrival = collections.namedtuple("Arrival", "stream ms id k v watermarks name")
# `columns` are those that the model gives. A flow that `forgets` the order of arrival can rebuild its open windows.
Flow = collections.namedtuple("Flow", "steps columns model forgets", defaults=["*", None, False])

AGGREGATES = ("AGGREGATE count(*) AS n, sum(v) AS total, min(v) AS low, count(DISTINCT v) AS kinds,"
              " first(id) AS oldest, last(id) AS newest GROUP BY k WINDOW")
RESULTS = "window_start, window_end, k, n, total, low, kinds, oldest, newest"
GROUP_BY = """
    SELECT time(start), time(end), k, count(*), sum(v), min(v), count(DISTINCT v),
           min(ms * 1000000 + id) % 1000000, max(ms * 1000000 + id) % 1000000
    FROM members GROUP BY start, end, k, serial"""


def time_text(ms):
    return (START + datetime.timedelta(milliseconds=ms)).isoformat(" ", "milliseconds").rstrip("0").rstrip(".")


def group_by(members):
    """Of (start, end, a number that tells equal windows apart, arrival)."""
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.create_function("time", 1, time_text)
        database.execute("CREATE TABLE members (start, end, serial, ms, id, k, v)")
        database.executemany("INSERT INTO members VALUES (?, ?, ?, ?, ?, ?, ?)",
                             [(*window, row.ms, row.id, row.k, row.v) for *window, row in members])
        return [list(row) for row in database.execute(GROUP_BY)]


def of(streams, arrivals):
    return [row for row in arrivals if row.stream in streams]


def watermark(streams, row):
    return min(row.watermarks[stream] for stream in streams)


def hopping(streams, size, step, late=0):
    def model(arrivals):
        members, late_ids = [], []
        for row in of(streams, arrivals):
            starts = [start for start in range(row.ms // step * step, row.ms - size, -step)
                      if start + size + late > watermark(streams, row)]
            members += [(start, start + size, 0, row) for start in starts]
            late_ids += [] if starts else [row.id]
        return group_by(members), late_ids
    return model


def without_ends(whole):
    """History does not know in which order rows of two streams came, so it may settle their ties another way."""
    def model(arrivals):
        results, late_ids = whole(arrivals)
        return [result[:-2] for result in results], late_ids
    return model


def tumbling_twice(size, outer_size):
    def model(arrivals):
        on_time = [row for row in of("a", arrivals) if (row.ms // size + 1) * size > watermark("a", row)]
        windows = collections.defaultdict(list)
        for row in on_time:
            windows[row.ms // outer_size * outer_size].append(row)
        return [[time_text(start), len(rows), len({(row.ms // size, row.k) for row in rows})]
                for start, rows in windows.items()], []
    return model


def sessions(gap):
    Session = collections.namedtuple("Session", "start end rows")

    def model(arrivals):
        fired, waiting, late_ids, passed = [], [], [], NEVER
        for row in of("a", arrivals):
            now = watermark("a", row)
            fired += [old for old in waiting if old.end <= now]
            waiting = [old for old in waiting if old.end > now]
            passed = max(passed, min([now, *(old.start for old in waiting)]) - gap)
            met = [old for old in waiting if old.end > row.ms > old.start - gap and old.rows[0].k == row.k]
            met.append(Session(row.ms, row.ms + gap, [row]))
            merged = Session(min(old.start for old in met), max(old.end for old in met),
                             [member for old in met for member in old.rows])
            if merged.end <= now or merged.start < passed:
                late_ids.append(row.id)
            else:
                waiting = [old for old in waiting if old not in met] + [merged]
        members = [(start, end, rows[0].id, row) for start, end, rows in fired + waiting for row in rows]
        return group_by(members), late_ids
    return model


def counting(size, step):
    def model(arrivals):
        by_key, members = collections.defaultdict(list), []
        for row in of("a", arrivals):
            by_key[row.k].append(row)
            if len(by_key[row.k]) % step == 0:
                members += [(0, 0, row.id, member) for member in by_key[row.k][-size:]]
        return [result[2:] for result in group_by(members)], []
    return model


def enriched(arrivals):
    return [[row.id, row.name] for row in of("a", arrivals)], []


def paired(within):
    def model(arrivals):
        on_time = [row for row in arrivals if row.ms >= watermark("ab", row)]
        slots = collections.defaultdict(list)
        for row in of("b", on_time):
            slots[row.k, row.ms // within].append(row)
        results = []
        for left in of("a", on_time):
            near = [right for shift in (-1, 0, 1) for right in slots[left.k, left.ms // within + shift]]
            matches = [right.id for right in near if left.k is not None and abs(left.ms - right.ms) <= within]
            results += [[left.id, match] for match in matches or [None]]
        return results, [row.id for row in arrivals if row.ms < watermark("ab", row)]
    return model


# Each writes to its name and `_out`. Those without a model are compared with another run.
FLOWS = {
    "tumbling": Flow(f"FROM a |> {AGGREGATES} TUMBLE '5s'", RESULTS, hopping("a", 5000, 5000), True),
    "chained": Flow("FROM tumbling_out |> AGGREGATE sum(n) AS n, count(*) AS parts WINDOW TUMBLE '20s'",
                    "window_start, n, parts", tumbling_twice(5000, 20000)),
    "hopping": Flow(f"FROM a, b |> {AGGREGATES} HOP '6s' EVERY '2s' |> DROP oldest, newest", "*",
                    without_ends(hopping("ab", 6000, 2000)), True),
    "lenient": Flow(f"FROM a |> {AGGREGATES} TUMBLE '4s' WITH (late = '5s')", RESULTS,
                    hopping("a", 4000, 4000, late=5000), True),
    "sessions": Flow(f"FROM a |> {AGGREGATES} SESSION '1s'", RESULTS, sessions(1000)),
    "jumping": Flow(f"FROM a |> {AGGREGATES} ROWS 4", RESULTS.split(", ", 2)[2], counting(4, 4)),
    "sliding": Flow(f"FROM a |> {AGGREGATES} ROWS 3 EVERY 1", RESULTS.split(", ", 2)[2], counting(3, 1)),
    "enriched": Flow("FROM a |> LEFT JOIN names ON a.k = names.key", "id, name", enriched),
    "paired": Flow("FROM a |> LEFT JOIN b ON a.k = b.k WITHIN '1s' |> SELECT a.id AS id, b.id AS other", "id, other",
                   paired(1000)),
    "panes": Flow(f"FROM a |> {AGGREGATES} SESSION '1s' WITH (late = '3s', early_rows = 3, mode = 'retracting')"),
    "landmark": Flow(f"FROM a |> {AGGREGATES} LANDMARK WITH (early_rows = 7)"),
    "best": Flow(f"FROM a |> {AGGREGATES} TUMBLE '3s' |> TOP 2 BY newest DESC"),
    "changes": Flow("FROM a |> REORDER |> EXTEND v - lag(v, 2) OVER (PARTITION BY k) AS change"),
    "unique": Flow("FROM a |> DEDUPLICATE BY v WITHIN '4s' |> SAMPLE 0.5"),
    "latest": Flow("FROM a |> JOIN LATEST b ON a.k = b.k |> SELECT a.id AS id, b.id AS other"),
    "failing": Flow("FROM a |> EXTEND json(iif(v = 0, '{', v)) AS text"),
}
