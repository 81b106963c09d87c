"""The transport `file`, as a source and as a sink."""
import gzip
import os
import resource

import harness
import test_sources

QUICK = "every = '10ms', settle = '0s', retry_delay = '10ms'"


class FolderTest(test_sources.SourceTest):
    def put(self, name, contents):
        """Renames a whole file into the watched folder."""
        self.write_file("staged", contents).rename(self.files / "in" / name)

    def watch(self, options="", into="INTO t"):
        self.server.sql(f"CREATE OR REPLACE SOURCE s FROM 'file:in' {into} WITH ({QUICK}{options})")

    def expect(self, *numbers):
        self.server.wait_for_rows("SELECT n FROM t ORDER BY rowid", [[n] for n in numbers])


class Reading(FolderTest):
    def test_each_file_is_read_once_in_order_of_name(self):
        for name, contents in [("10.json", '[{"n": 3}]'), ("9.csv", "n\n1\n2\n"),
                               ("11.csv.gz", gzip.compress(b"n\n4\n")),
                               (".hidden", "n\n0\n"), ("1.csv.part", "n\n5\n"), ("2.TMP", "n\n0\n"), ("empty", "")]:
            self.put(name, contents)
        (self.files / "in/link.csv").symlink_to(self.write_file("outside.csv", "n\n0\n"))
        os.mkfifo(self.files / "in/pipe.csv")
        self.watch()
        self.expect(1, 2, 3, 4)
        (self.files / "in/1.csv.part").rename(self.files / "in/1.csv")
        self.expect(1, 2, 3, 4, 5)

        self.server.restart(kill=True)
        (self.files / "in/9.csv").rename(self.files / "in/9.csv.done")
        (self.files / "in/10.json").touch()
        self.put("z1.csv", "n\n6\n")
        self.expect(1, 2, 3, 4, 5, 6)
        self.watch(", pattern = '*.CSV'")
        self.put("z2.json", '{"n": 8}\n')
        self.put("z3.csv", "n\n7\n")
        self.expect(1, 2, 3, 4, 5, 6, 7)
        self.watch()
        self.expect(1, 2, 3, 4, 5, 6, 7, 8)

    def test_a_file_that_is_open_waits_and_one_that_changes_is_followed(self):
        self.watch()
        with open(self.files / "in/a.csv", "w") as slow:
            slow.write("n\n1\n2")
            slow.flush()
            self.put("b.csv", "n\n9\n")
            self.expect(9)
            slow.write("2\n")
        self.expect(9, 1, 22)
        with open(self.files / "in/a.csv", "a") as appended:
            appended.write("3\n4")
        self.expect(9, 1, 22, 3, 4)
        with open(self.files / "in/a.csv", "a") as appended:
            appended.write("4\n5\n")
        self.expect(9, 1, 22, 3, 4, 5)
        self.assertIn("middle of a line", self.server.value("SELECT reason FROM weir_dead_letters"))
        self.put("a.csv", "n\n6\n7\n8\n6\n7\n8\n")
        self.expect(9, 1, 22, 3, 4, 5, 6, 7, 8, 6, 7, 8)

        self.server.sql("CREATE SOURCE slow FROM 'file:in' INTO unsettled WITH (every = '10ms', settle = '1h')")
        self.put("c.csv", "n\n10\n")
        self.server.wait_for_rows("SELECT max(n) FROM t WHERE n < 22", [[10]])
        self.assertEqual(self.connector("slow", "state, bytes"), ["running", 0])

    def test_bad_files_and_rows_are_dead_letters_and_it_goes_on(self):
        self.server.sql("CREATE STREAM t (day TIMESTAMP, n LONG)")
        self.put("a.csv", "day,n\n2024-01-01,1\n2024-01-01,x\n")
        self.put("b.csv", "day,n\n01/02/2024,3\n")
        self.put("c.csv", "day,n\n2024-01-01,2\n")
        self.watch()
        self.expect(1, 2)
        letters = self.server.rows("SELECT origin, reason, payload FROM weir_dead_letters")
        self.assertEqual([(origin, payload) for origin, _, payload in letters],
                         [("s", "2024-01-01,x"), ("s", "day,n\n01/02/2024,3\n")])
        self.assertRegex(letters[0][1], "^a.csv, line 3: ")
        self.assertRegex(letters[1][1], "^b.csv: .*date_format")
        self.watch(", date_format = '%d/%m/%Y'")
        (self.files / "in/b.csv").touch()
        self.expect(1, 2, 3)
        self.assertEqual(self.server.value("SELECT count(*) FROM weir_dead_letters"), 2)

    def test_a_key_makes_a_table_and_lines_may_name_their_targets(self):
        self.put("a.csv", "id,n\n1,1\n2,2\n")
        self.put("b.csv", "id,n\n1,3\n")
        self.put("c.txt", "cpu,host=a n=1i\nmemory n=2i\n")
        self.watch(", key = 'id', pattern = '*.csv'")
        self.server.wait_for_rows("SELECT id, n FROM t ORDER BY id", [[1, 3], [2, 2]])
        self.watch(", pattern = '*.txt'", into="")
        self.server.wait_for_rows("SELECT host, cpu.n, memory.n FROM cpu, memory", [["a", 1, 2]])
        with open(self.files / "in/c.txt", "a") as appended:
            appended.write("memory n=3i\n")
        self.server.wait_for_rows("SELECT n FROM memory", [[2], [3]])

    def store_in_part(self, pack):
        """Past a size the server's writes fail, which stops it in the middle of a file of 5,000 rows."""
        self.server.sql("CREATE STREAM t (n LONG, filler TEXT)")
        self.watch()
        limit = resource.prlimit(self.server.process.pid, resource.RLIMIT_FSIZE, (14 << 20, resource.RLIM_INFINITY))
        self.put("a", pack(b"n,filler\n" + b"".join(b"%d,%s\n" % (n, b"x" * 4000) for n in range(5000))))
        harness.wait_until(lambda: self.connector("s", "last_error")[0], "the full disk")
        self.assertIn(self.server.file_rows("SELECT count(*) FROM t")[0][0], range(1, 5000))
        self.put("b", "n\n5000\n")
        return limit

    def test_a_large_file_is_stored_once_across_a_kill(self):
        self.store_in_part(lambda text: gzip.compress(text, 1))
        self.server.restart(kill=True)
        self.expect(*range(5001))

    def test_a_large_file_is_stored_once_across_failed_commits(self):
        resource.prlimit(self.server.process.pid, resource.RLIMIT_FSIZE, self.store_in_part(bytes))
        self.expect(*range(5001))

    def test_it_stays_inside_the_folder_for_files(self):
        (self.files / "out").symlink_to(self.folder)
        self.put("a.csv", "n\n1\n")
        self.server.sql("CREATE STREAM t (n LONG)")
        for address, words in [("file:..", "outside"), ("file://in/../..", "outside"), ("file:in/%2E%2E/..", "outside"),
                               (f"file://{self.folder}", "outside"), (f"file://{self.files}x", "outside"),
                               ("file:out", "symbolic link"), ("file:out/files", "symbolic link"),
                               ("file:in/a.csv", "no folder")]:
            with self.subTest(address):
                self.assert_error(self.server.sql_error(f"CREATE SOURCE s FROM '{address}' INTO t"), "invalid", words)
                self.assert_error(self.server.sql_error(f"CREATE SINK k FROM t TO '{address}'"), "invalid", words)
        self.server.sql(f"CREATE SOURCE later FROM 'file:later' INTO t WITH ({QUICK})")
        (self.files / "later").symlink_to(self.write_file("elsewhere/a.csv", "n\n0\n").parent)
        self.wait_for_connector("later", "last_error LIKE '%symbolic link%'", [1])
        self.server.sql(f"CREATE SOURCE s FROM 'file://{self.files}/in/' INTO t WITH ({QUICK})")
        self.expect(1)
        without = self.start_server(file="other.db")
        self.assert_error(without.sql_error("CREATE SOURCE s FROM 'file:in' INTO t"), "invalid", "--files")


class Writing(FolderTest):
    def test_a_source_reads_what_a_sink_writes(self):
        self.server.sql("CREATE STREAM origin (n LONG, word TEXT)")
        formats = {"json": "format = 'json'", "csv": "format = 'csv'", "xml": "format = 'xml'"}
        for ending, option in formats.items():
            self.server.sql(f"CREATE SINK to_{ending} FROM origin TO 'file:out/{ending}' WITH ({option});"
                            f"CREATE SOURCE from_{ending} FROM 'file:out/{ending}' INTO {ending} WITH ({QUICK})")
        for n in range(1, 5):
            self.server.ingest("origin", [{"n": n, "word": f"a,\"{n}"}])
            self.server.wait_for_rows("SELECT count(*) FROM csv", [[n]])
            if n == 2:
                self.server.restart()
        for ending in formats:
            self.server.wait_for_rows(f"SELECT ts, n, word FROM {ending}",
                                      self.server.rows("SELECT ts, n, word FROM origin"))
            for name in os.listdir(self.files / "out" / ending):
                self.assertRegex(name, rf"^to_{ending}-\d{{16}}-[0-9a-f]{{16}}\.{ending}$")
