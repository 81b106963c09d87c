"""libweir as its users get it: the examples, the built libraries and the benchmark's smallest run."""

import os
import re
import select
import shutil
import subprocess
import unittest

import harness
from test_cli import restart_in_place

BUILD = harness.BINARY.parent
LIBRARIES = BUILD / "client"
HEADER = LIBRARIES / "include" / "weir.h"


def read_line(process):
    """One line of a process's output, taken without buffering so that the wait for it has a limit."""
    line = b""
    while not line.endswith(b"\n"):
        readable, _, _ = select.select([process.stdout], [], [], harness.PATIENCE_S)
        byte = os.read(process.stdout.fileno(), 1) if readable else b""
        assert byte, f"the output stopped at {line!r}"
        line += byte
    return line.decode().rstrip("\n")


class Examples(harness.ServerTest):
    def run_example(self, name, **options):
        return self.weir(self.server.address, program=LIBRARIES / "examples" / name, **options)

    def spawn_example(self, name, **options):
        return self.spawn(self.server.address, program=LIBRARIES / "examples" / name, **options)

    def test_query_writes_and_reads_and_can_run_again(self):
        for _ in range(2):
            self.assertEqual(self.run_example("query").stdout, "IBM 185.50\nKODK 4.15\n")

    def test_what_produce_reports_survives_a_kill(self):
        self.assertEqual(self.run_example("produce").stdout, "10000 accepted, 0 rejected\n")
        self.server.restart(kill=True)
        self.assertEqual(self.server.rows("SELECT count(*), sum(level) FROM levels"), [[10000, 495000.0]])

    def test_watch_prints_each_new_answer_and_outlasts_a_restart(self):
        self.assertIn("quotes", self.run_example("watch", status=1).stderr)
        self.run_example("query")
        watch = self.spawn_example("watch")
        self.assertEqual(read_line(watch), "afresh: IBM 185.50 KODK 4.15")
        self.server.sql("INSERT INTO quotes VALUES ('A', 10), ('B', 200)")
        self.assertEqual(read_line(watch), "now: B 200.00 IBM 185.50 A 10.00")
        self.server.send_lines({"into": "quotes", "row": {"symbol": "KODK", "price": 300}})
        self.assertEqual(read_line(watch), "now: KODK 300.00 B 200.00 IBM 185.50")
        restart_in_place(self.server)
        self.assertRegex(read_line(watch), "^stale: lost the connection")
        self.assertEqual(read_line(watch), "afresh: KODK 300.00 B 200.00 IBM 185.50")
        self.server.sql("DROP TABLE quotes")
        self.assertEqual(watch.wait(harness.PATIENCE_S), 1)

    def test_event_loop_serves_its_input_and_the_server_in_turn(self):
        self.run_example("event_loop", input="first\nsecond")
        chat = self.spawn_example("event_loop", stdin=subprocess.PIPE)
        self.assertEqual([read_line(chat), read_line(chat)], ["> first", "> second"])
        print("mine", "mine too", sep="\n", file=chat.stdin, flush=True)
        self.assertEqual([read_line(chat), read_line(chat)], ["> mine", "> mine too"])
        self.server.ingest("chat", [{"line": "theirs"}])
        self.assertEqual(read_line(chat), "> theirs")
        chat.stdin.close()
        self.assertEqual(chat.wait(harness.PATIENCE_S), 0)

    def test_each_says_when_no_server_answers(self):
        for source in sorted((harness.ROOT / "client" / "examples").glob("*.c")):
            with self.subTest(source.stem):
                failed = self.weir(self.dead_address, program=LIBRARIES / "examples" / source.stem, status=1)
                self.assertIn(f"cannot connect to {self.dead_address}", failed.stderr)


class Libraries(harness.SystemTest):
    def symbols(self, *arguments):
        listing = self.weir("--format=just-symbols", *arguments, program="nm").stdout
        return {name.partition("@")[0] for name in listing.split() if not re.match(r"WEIR_\d", name)}  # or a version

    def test_both_export_just_what_the_header_declares(self):
        declared = set(re.findall(r"^(?!static|typedef)\w[^(\n]*\b(weir_\w+)\(", HEADER.read_text(), re.MULTILINE))
        self.assertIn("weir_client_connect", declared)
        self.assertEqual(self.symbols("--dynamic", "--defined-only", LIBRARIES / "libweir.so"), declared)
        self.assertEqual(self.symbols("--extern-only", "--defined-only", LIBRARIES / "libweir.a"), declared)

    def test_the_shared_one_has_a_soname_and_a_version_on_each_symbol(self):
        self.assertIn("soname: [libweir.so.0]", self.weir("-d", LIBRARIES / "libweir.so", program="readelf").stdout)
        names = self.weir("-D", "--defined-only", "-j", LIBRARIES / "libweir.so", program="nm").stdout.split()
        self.assertIn("weir_version@@WEIR_0.1", names)
        self.assertEqual([name for name in names if not re.search(r"WEIR_\d+\.\d+$", name)], [])

    def test_it_needs_no_threads_signals_or_server_libraries(self):
        needed = self.symbols("--dynamic", "--undefined-only", LIBRARIES / "libweir.so")
        self.assertIn("epoll_wait", needed)
        self.assertEqual([name for name in needed if re.match("pthread_|sig|event_|sqlite3|yajl", name)], [])

    def test_the_header_stands_alone_in_strict_c(self):
        self.weir("-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc", HEADER, program="cc")

    def test_the_header_stands_alone_in_strict_cpp(self):
        if not shutil.which("c++"):
            self.skipTest("there is no C++ compiler")
        self.weir("-std=c++11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc++", HEADER,
                  program="c++")


class Benchmark(harness.SystemTest):
    def test_a_small_run_checks_its_counts_and_leaves_nothing(self):
        report = self.weir(harness.BINARY, "--rows", 5050, "--rounds", 1, "--collections", 40, "--connections", 20,
                           "--folder", self.folder, program=BUILD / "weir_bench",
                           patience_s=6 * harness.PATIENCE_S).stdout
        for name in "ingest", "spread", "disorder", "indexed":
            self.assertRegex(report, name + r": \d+\.\d\d times bare SQLite .* is (met|missed)")
        self.assertRegex(report, r"idle: a new server holds [1-9]")
        self.assertEqual(report.count("the query again"), 3)
        self.assertIn("under 40 distinct collections", report)
        self.assertIn("every connection got all 210 changes", report)
        self.assertIn("5050 simulated ticks, with --memory", report)
        self.assertIn("MB at 50500", report)
        self.assertIn("each added connector", report)
        self.assertRegex(report, r"(?s)the target of 10 is .*the target of 0.4 is .*followers' lag.*\d+ ms")
        self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    unittest.main()
