"""A file that another program made is served as it stands. Plain SQLite on a twin of it gives the expected rows."""

import contextlib
import shutil
import sqlite3

import harness

LIBRARY = """
    PRAGMA user_version = 42;
    PRAGMA application_id = 7;
    CREATE TABLE authors (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE COLLATE NOCASE);
    CREATE TABLE books (
        id INTEGER PRIMARY KEY, author INT REFERENCES authors ON DELETE CASCADE, title TEXT,
        shouted TEXT AS (upper(title)) VIRTUAL, price REAL CHECK (price >= 0), doubled REAL AS (price * 2) STORED);
    CREATE TABLE stock (shop TEXT, book INT, copies REAL, PRIMARY KEY (book, shop)) WITHOUT ROWID;
    CREATE TABLE "audit log" (what TEXT);
    CREATE VIRTUAL TABLE search USING fts5(title, content = books, content_rowid = id);
    CREATE VIRTUAL TABLE notes USING fts5(body);
    CREATE INDEX by_author ON books (author, price DESC);
    CREATE INDEX cheap_titles ON books (lower(title)) WHERE price < 10;
    CREATE VIEW shelf AS SELECT name, title FROM books JOIN authors ON authors.id = author;
    CREATE VIEW labels AS SELECT title, "in print" AS state FROM books;
    CREATE TRIGGER book_added AFTER INSERT ON books BEGIN
        INSERT INTO search (rowid, title) VALUES (new.id, new.title);
        INSERT INTO "audit log" VALUES ('added ' || new.title);
    END;
    CREATE TRIGGER book_removed AFTER DELETE ON books BEGIN
        INSERT INTO search (search, rowid, title) VALUES ('delete', old.id, old.title);
    END;
    CREATE TRIGGER shelved INSTEAD OF INSERT ON shelf BEGIN
        INSERT INTO books (author, title, price) SELECT id, new.title, 1 FROM authors WHERE name = new.name;
    END;
    INSERT INTO authors (name) VALUES ('Ada'), ('Bo');
    INSERT INTO books (author, title, price) VALUES (1, 'River maps', 12), (2, 'The slow river', 8.5), (2, 'Dams', 3);
    INSERT INTO stock VALUES ('north', 1, 3), ('south', 1, 0), ('north', 2, 5);
    INSERT INTO notes VALUES ('order more maps');
    ANALYZE;
"""
QUERIES = [
    "SELECT * FROM authors",
    "SELECT * FROM books",
    "SELECT shouted, doubled FROM books WHERE author = 2 ORDER BY price DESC",
    "SELECT id FROM books INDEXED BY cheap_titles WHERE price < 10 AND lower(title) = 'dams'",
    "SELECT * FROM stock",
    "SELECT shop, sum(copies) FROM stock GROUP BY shop",
    'SELECT * FROM "audit log"',
    "SELECT * FROM shelf",
    "SELECT * FROM labels",
    "SELECT rowid, title FROM search WHERE search MATCH 'river'",
    "SELECT highlight(notes, 0, '[', ']') FROM notes('maps')",
]
WRITES = [
    "INSERT INTO authors (name) VALUES ('Cy'); INSERT INTO books (author, title, price) VALUES (3, 'River birds', 20)",
    "UPDATE books SET price = price + 1 WHERE author = 2",
    "INSERT INTO shelf VALUES ('ADA', 'Locks')",
    "UPDATE stock SET shop = 'east', copies = 7 WHERE shop = 'south'",
    "INSERT INTO notes VALUES ('maps sold out'); DELETE FROM notes WHERE rowid = 1",
    "DELETE FROM authors WHERE name = 'bo'",
    "INSERT INTO search (search) VALUES ('optimize')",
]
SCHEMA = "SELECT type, name, sql FROM sqlite_schema"


class ExistingFile(harness.SystemTest):
    def setUp(self):
        super().setUp()
        self.twin = self.enterContext(contextlib.closing(sqlite3.connect(self.folder / "twin.db")))
        self.twin.executescript(LIBRARY + "PRAGMA foreign_keys = ON")
        shutil.copy(self.folder / "twin.db", self.folder / "weir.db")
        self.server = self.start_server()

    def expected(self, sql):
        return [list(row) for row in self.twin.execute(sql)]

    def assert_same_answers(self, read):
        for sql in QUERIES:
            self.assertCountEqual(harness.exact(read(sql)), harness.exact(self.expected(sql)), sql)

    def test_queries_and_collections_follow_each_write(self):
        self.assert_same_answers(self.server.rows)
        watches = {sql: self.server.watch(sql) for sql in QUERIES}
        for write in WRITES:
            self.server.sql(write)
            self.twin.executescript(write)
            self.assert_same_answers(self.server.rows)
            for sql, watch in watches.items():
                watch.wait_for(self.expected(sql))

    def test_streamed_rows_obey_its_triggers_and_constraints(self):
        receipt = self.server.ingest("books", [{"id": 9, "author": 1, "title": "River ice", "price": 2},
                                               {"id": 10, "author": 99, "title": "No author", "price": 2},
                                               {"id": 11, "author": 1, "title": "Paid to read", "price": -1}])
        self.assertEqual([error["line"] for error in receipt["errors"]], [2, 3])
        self.server.ingest("stock", "shop,book,copies\nnorth,1,4\nwest,9,1\n")
        self.twin.executescript("INSERT INTO books (id, author, title, price) VALUES (9, 1, 'River ice', 2);"
                                "REPLACE INTO stock VALUES ('north', 1, 4), ('west', 9, 1)")
        self.assert_same_answers(self.server.rows)

    def test_sql_obeys_its_constraints(self):
        for sql in ["INSERT INTO authors (name) VALUES ('ADA')", "UPDATE books SET author = 99",
                    "UPDATE books SET price = -1", "INSERT INTO stock VALUES ('north', 1, 1)"]:
            self.assert_error(self.server.sql_error(sql), "constraint")
        self.assert_same_answers(self.server.rows)

    def test_only_weir_objects_are_added_and_plain_sqlite_still_reads_it(self):
        for write in WRITES:
            self.server.sql(write)
            self.twin.executescript(write)
        self.assert_same_answers(self.server.file_rows)
        self.server.restart()
        self.assert_same_answers(self.server.rows)
        self.server.stop()
        self.assert_same_answers(self.server.file_rows)
        ours = ("weir_", "sqlite_autoindex_weir_")
        self.assertCountEqual([row for row in self.server.file_rows(SCHEMA) if not row[1].startswith(ours)],
                              self.expected(SCHEMA))
        for pragma in ["user_version", "application_id", "page_size", "integrity_check", "foreign_key_check"]:
            self.assertEqual(self.server.file_rows(f"PRAGMA {pragma}"), self.expected(f"PRAGMA {pragma}"), pragma)


class QuotedText(harness.SystemTest):
    def test_tables_whose_definitions_have_it_can_be_altered_and_vacuumed(self):
        with contextlib.closing(sqlite3.connect(self.folder / "weir.db")) as file:
            file.executescript("""CREATE TABLE a (state TEXT CHECK (state <> "lost"), note, spare);
                                  CREATE INDEX open_ones ON a (note) WHERE state = "open";
                                  INSERT INTO a VALUES ('open', 1, 2)""")
        server = self.start_server()
        for sql in ["VACUUM", "ALTER TABLE a RENAME TO b", "ALTER TABLE b RENAME note TO remark",
                    "ALTER TABLE b DROP COLUMN spare"]:
            server.sql(sql)
            self.assert_error(server.sql_error('CREATE TABLE c (n CHECK (n <> "misspelt"))'), "invalid")
        self.assertEqual(server.rows("SELECT state, remark FROM b"), [["open", 1]])
        self.assert_error(server.sql_error("UPDATE b SET state = 'lost'"), "constraint")
