"""A schema, with random writes and queries for it.

Every query has one right answer: orders are total, sums are exact, and no group holds two spellings of one value.
"""

import collections
import itertools

TABLES = """
    CREATE TABLE owners (id INTEGER PRIMARY KEY, word TEXT COLLATE NOCASE, n INTEGER, r REAL, mixed);
    CREATE TABLE items (code TEXT PRIMARY KEY NOT NULL, word TEXT COLLATE RTRIM, n INTEGER, r REAL DEFAULT 2, mixed,
                        owner INTEGER REFERENCES owners ON DELETE CASCADE ON UPDATE SET NULL);
    CREATE TABLE cells (r REAL, word TEXT, n INTEGER, mixed NUMERIC, x INTEGER, y TEXT COLLATE NOCASE,
                        PRIMARY KEY (y, x)) WITHOUT ROWID;
    CREATE TABLE pairs (x INTEGER NOT NULL, y TEXT NOT NULL, twice AS (x * 2), word TEXT, n INTEGER, r REAL, mixed,
                        PRIMARY KEY (x, y));
    CREATE TABLE tally (code TEXT PRIMARY KEY, updates INTEGER);
    CREATE INDEX by_n ON items (n);
    CREATE VIEW busy AS SELECT * FROM tally WHERE updates > 1;
    CREATE TRIGGER count_updates AFTER UPDATE ON items BEGIN
        INSERT INTO tally VALUES (new.code, 1) ON CONFLICT DO UPDATE SET updates = updates % 3 + 1;
    END"""
STREAM = "CREATE STREAM events (ts TIMESTAMP, serial LONG, word TEXT, n INT, r DOUBLE, mixed TEXT)"
STREAM_AS_TABLE = "CREATE TABLE events (ts TEXT, serial INTEGER, word TEXT, n INTEGER, r REAL, mixed TEXT)"

KEYS = {"owners": ["id"], "items": ["code"], "cells": ["x", "y"], "pairs": ["x", "y"], "events": ["serial"]}
OTHER_COLUMNS = {"items": ["owner"], "events": ["ts"]}
COMMON_COLUMNS = ["word", "n", "r", "mixed"]
VALUES = {
    "id": range(-1, 7), "code": ["a", "b", "B", "c", "1", "é"], "x": range(3), "y": ["p", "P", "q"],
    "owner": [None, None, 1, 2], "word": [None, "a", "A", "a ", "b", "1"], "n": [None, 0, 1, 1, 2, 3],
    "r": [None, -0.25, 1.0, 1.5, 2.0], "mixed": [None, 1, 1.0, 1.5, "1", "x"],
    "ts": [f"2024-01-0{day} 00:00:00{fraction}" for day in (1, 2) for fraction in ("", ".5")],
}
EXPRESSIONS = [*COMMON_COLUMNS, "n + r", "upper(word)", "typeof(mixed)", "coalesce(n, word)", "n > 1"]

# Its first `key_size` columns name a row; None if no columns do. `identities` is the answer with the rows' keys.
Query = collections.namedtuple("Query", "sql params key_size reference identities")
# With `rows`, these are ingested, and the statements are for the reference alone.
Write = collections.namedtuple("Write", "statements into rows", defaults=[None, None])


def literal(value):
    return "NULL" if value is None else repr(value)


def condition(random, constant=literal):
    def term():
        column = random.choice(COMMON_COLUMNS)
        form = random.choice(["{0} = {1}", "{0} = {1}", "{1} = {0}", "{0} > {1}", "{0} <= {1}", "{0} IS NOT {1}",
                              "{0} IN ({1}, 2)", "{0} = {1} COLLATE NOCASE", "{0} BETWEEN 1 AND {1}"])
        return form.format(column, constant(random.choice(VALUES[random.choice([column, column, "mixed"])])))

    return random.choice([" AND ", " OR "]).join(term() for _ in range(random.choice([1, 1, 2])))


def fixed(sql, key_size, reference=None):
    return Query(sql, [], key_size, reference or sql, reference or sql)


FIXED_QUERIES = [
    fixed("SELECT * FROM tally", 1),
    fixed("SELECT * FROM busy ORDER BY code DESC", 1),
    fixed("SELECT * FROM pairs", 2),
    fixed("SELECT serial, ts FROM events ORDER BY ts", 1, "SELECT serial, ts FROM events ORDER BY ts, rowid"),
    fixed("SELECT code, id, o.word, i.r FROM items i JOIN owners o ON id = owner", 2),
    fixed("SELECT id, code, i.n FROM owners o LEFT JOIN items i ON i.n = o.n ORDER BY id, code", 2),
    fixed("SELECT serial, id, e.r + o.r FROM events e JOIN owners o ON o.word = e.word", 2),
    fixed("SELECT id, n FROM owners WHERE n IN (SELECT n FROM cells)", 1),
    fixed("SELECT id, (SELECT count(*) FROM events WHERE n = owners.n) FROM owners", 1),
    fixed("SELECT code, rank() OVER (ORDER BY r) FROM items", 1),
    fixed("SELECT n FROM owners UNION ALL SELECT n FROM events", None),
    fixed("SELECT DISTINCT n FROM cells ORDER BY 1", 1),
    fixed("SELECT word, serial, max(ts || serial) FROM events GROUP BY word", 1),
]


def random_query(random):
    params = []

    def constant(value):
        if random.random() < 0.5:
            return literal(value)
        params.append(value)
        return "?"

    table = random.choice(list(KEYS))
    key = ", ".join(KEYS[table])
    source = f"FROM {table}" + (f" WHERE {condition(random, constant)}" if random.random() < 0.8 else "")
    shown = ", ".join(random.sample(EXPRESSIONS, 2))
    direction = random.choice(["", " DESC", " NULLS LAST", " COLLATE NOCASE DESC"])
    order = f" ORDER BY {random.choice(EXPRESSIONS)}{direction}, {key}"
    order = random.choice(["", "", order, order, order + " LIMIT 3 OFFSET 1"])
    keyed = f"SELECT {key}, {shown} {source}{order}"
    grouped = f"SELECT n, count(*), sum(r), min(r) {source} GROUP BY n" + random.choice(["", " ORDER BY 2 DESC, 1"])
    total = f"SELECT count(word), avg(r), max(n) {source}"
    sql, key_size, identities = random.choice([(keyed, len(KEYS[table]), keyed)] * 3 + [
        (f"SELECT {shown} {source}{order}", None, keyed), (grouped, 1, grouped), (total, 0, total)])
    return Query(sql, params, key_size, sql, identities)


def queries(random, count):
    return FIXED_QUERIES + [random_query(random) for _ in range(count - len(FIXED_QUERIES))]


class Writes:
    def __init__(self, random):
        self.random = random
        self.serials = itertools.count(1)

    def next(self):
        if self.random.random() < 0.3:
            return self.ingest(self.random.choice(["events", "events", "owners", "cells", "pairs"]))
        return Write([self.statement() for _ in range(self.random.choice([1, 1, 2, 4]))])

    def value(self, table, column):
        if column == "serial":
            return next(self.serials)
        # A stream's types are strict, so its `mixed` is text.
        return self.random.choice(VALUES["word" if (table, column) == ("events", "mixed") else column])

    def row(self, table, columns):
        return {column: self.value(table, column) for column in KEYS[table] + OTHER_COLUMNS.get(table, []) + columns}

    def ingest(self, table):
        rows = [self.row(table, self.random.sample(["word", "n", "r"], 2)) for _ in range(self.random.randint(1, 4))]
        return Write([self.upsert(table, row) for row in rows], table, rows)

    def insert(self, table, row, verb="INSERT"):
        return f"{verb} INTO {table} ({', '.join(row)}) VALUES ({', '.join(map(literal, row.values()))})"

    def upsert(self, table, row):
        changes = ", ".join(f"{column} = excluded.{column}" for column in row if column not in KEYS[table])
        return self.insert(table, row) + ("" if table == "events" else f" ON CONFLICT DO UPDATE SET {changes}")

    def statement(self):
        table = self.random.choice(list(KEYS))
        kind = self.random.choice(["insert"] * 4 + ["upsert", "update", "update", "update", "delete"])
        if kind == "delete":
            return f"DELETE FROM {table}" + (f" WHERE {condition(self.random)}" if self.random.random() < 0.9 else "")
        if kind == "update":
            column = self.random.choice(COMMON_COLUMNS + (["ts"] if table == "events" else KEYS[table]))
            verb = self.random.choice(["UPDATE", "UPDATE OR REPLACE", "UPDATE OR IGNORE"])
            return f"{verb} {table} SET {column} = {literal(self.value(table, column))} WHERE {condition(self.random)}"
        row = self.row(table, COMMON_COLUMNS)
        if kind == "upsert":
            return self.upsert(table, row)
        return self.insert(table, row, self.random.choice(["INSERT", "REPLACE", "REPLACE", "INSERT OR IGNORE"]))
