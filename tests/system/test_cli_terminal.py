"""The commands in a pseudo-terminal: the shell, the live table, the progress bar and the demo."""

import contextlib
import fcntl
import os
import re
import select
import signal
import stat
import termios
from pathlib import Path

import harness
from test_cli import ENDLESS, restart_in_place

COLOR = re.compile(r"\x1b\[[\d;]*m")
LINE_START = re.compile(r"\x1b\[\d+;1H\x1b\[K")
FRAME_START = "\x1b[1;1H"
SCREEN_RESTORED = "\x1b[?7h\x1b[?25h\x1b[?1049l"
UP, HOME, CTRL_A, CTRL_C, CTRL_D, CTRL_Z = "\x1b[A", "\x1b[H", "\x01", "\x03", "\x04", "\x1a"


class Terminal:
    """A command that runs in the foreground of a terminal of its own."""

    def __init__(self, test, *words, size=(24, 80), env=None, **options):
        self.master, self.slave = os.openpty()
        test.addCleanup(os.close, self.master)
        test.addCleanup(os.close, self.slave)
        self.test = test
        self.raw = b""
        self.seen = 0
        self.modes = termios.tcgetattr(self.slave)
        self.resize(*size)
        self.process = test.spawn(*words, env={"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": "", **(env or {})},
                                  **{"stdin": self.slave, "stdout": self.slave, "stderr": self.slave, **options},
                                  start_new_session=True, preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0))

    def resize(self, rows, columns):
        self.rows = rows
        termios.tcsetwinsize(self.master, (rows, columns))

    def type(self, keys):
        os.write(self.master, keys.encode())

    @property
    def text(self):
        """All that the command has printed, without colors."""
        while select.select([self.master], [], [], 0)[0]:
            self.raw += os.read(self.master, 1 << 16)
        return COLOR.sub("", self.raw.decode(errors="replace")).replace("\r\n", "\n")

    def wait(self, condition, what):
        with contextlib.suppress(AssertionError):
            return harness.wait_until(condition)
        raise AssertionError(f"{what} did not come; the terminal ends with {self.text[-3000:]!r}")

    def expect(self, pattern):
        """Waits for a match after the last one, and returns all up to its end."""
        start = self.seen
        self.seen = self.wait(lambda: re.compile(pattern).search(self.text, start), repr(pattern)).end()
        return self.text[start:self.seen]

    def ask(self, keys, prompt=r"\nweir> "):
        self.type(keys)
        return self.expect(prompt)

    def frame(self, pattern):
        """Waits until the newest frame is whole and has a match, and returns its lines."""
        def matching():
            lines = LINE_START.split(self.text.rpartition(FRAME_START + "\x1b[K")[2])
            return len(lines) == self.rows and re.search(pattern, "\n".join(lines)) and lines
        return self.wait(matching, f"a frame with {pattern!r}")

    def ends(self, status=0):
        self.wait(lambda: self.text and self.process.poll() is not None, "the end")
        harness.check_no_sanitizer_report(self.text)
        self.test.assertEqual(self.process.returncode, status, self.text[-3000:])
        self.test.assertEqual(termios.tcgetattr(self.slave), self.modes)


class Shell(harness.ServerTest):
    def open(self, **options):
        shell = Terminal(self, "sql", server=self.server, **options)
        shell.expect("weir> ")
        return shell

    def test_a_statement_runs_at_its_semicolon(self):
        shell = self.open()
        shell.ask("CREATE TABLE t (a); CREATE TRIGGER g AFTER INSERT ON t BEGIN\n", r"\.\.\. ")
        shell.ask("UPDATE t SET a = a || ';\n", r"\.\.\. ")
        shell.ask("';\n", r"\.\.\. ")
        self.assertIn("\nok\n", shell.ask("END;\n"))
        self.assertIn("\n1 row changed\n", shell.ask("INSERT\tINTO t VALUES ('東京');\n"))
        self.assertIn("\n 東京;\\n\n(1 row)\n", shell.ask("SELECT a FROM t;\n"))
        shell.type(CTRL_D)
        shell.ends()

    def test_a_transaction_is_sent_whole_or_not_at_all(self):
        self.server.sql("CREATE TABLE t (a)")
        shell = self.open()
        for ending, expected in [(CTRL_C, []), ("ROLLBACK;\n", []), ("COMMIT;\n", [[1]])]:
            with self.subTest(ending):
                shell.ask("BEGIN;\n", r"weir\* ")
                shell.ask("INSERT INTO t VALUES (1);\n", r"weir\* ")
                self.assertEqual(self.server.rows("SELECT a FROM t"), [])
                self.assertNotIn("error", shell.ask(ending))
                self.assertEqual(self.server.rows("SELECT a FROM t"), expected)

    def test_editing_and_history(self):
        shell = self.open()
        self.assertIn("\n 42\n", shell.ask(f"6 * 7 AS n;{CTRL_A}SELECT \n"))
        shell.type(".quit\n")
        shell.ends()
        self.assertEqual(stat.S_IMODE((self.folder / ".local/state/weir/history").stat().st_mode), 0o600)
        self.assertIn("\n 42\n", self.open().ask(UP + UP + "\n"))
        self.open(env={"XDG_STATE_HOME": str(self.folder / "state")}).ask("SELECT 1;\n")
        self.assertIn("SELECT", (self.folder / "state/weir/history").read_text())

    def test_ctrl_c_clears_the_line_or_cancels(self):
        shell = self.open()
        shell.ask("nonsense", "nonsense")
        shell.ask(CTRL_C)
        shell.ask(ENDLESS + ";\n", ";.*\n")
        shell.wait(lambda: termios.tcgetattr(shell.slave) == shell.modes, "the end of editing")
        self.assertRegex(shell.ask(CTRL_C), "error: .*cancel")
        self.assertIn("(1 row)", shell.ask("SELECT 1;\n"))
        shell.process.terminate()
        shell.ends()

    def test_dot_commands(self):
        self.server.sql("CREATE STREAM ticks (ts TIMESTAMP); CREATE TABLE t (\n  a\n); CREATE INDEX i ON t (a)")
        shell = self.open()
        cases = [
            (".help", r"\.schema"),
            (".tables", r" t +│ table\n ticks +│ stream\n"),
            (".schema T", r"\nCREATE TABLE t \(\n  a\n\);\nCREATE INDEX i ON t \(a\);\nweir> "),
            (".schema nothing", "error: nothing is named"),
            (".tabels", r"did you mean \.tables\?"),
            (".format xml", "unknown format"),
            (".format jsonl", r"jsonl\nweir> "),
            ("SELECT 1 AS n;", r'\n\{"n":1\}\n'),
        ]
        for line, expected in cases:
            with self.subTest(line):
                self.assertRegex(shell.ask(line + "\n"), expected)

    def test_it_connects_again_after_a_restart(self):
        shell = self.open()
        self.server.stop()
        self.assertIn("weir serve", shell.ask("SELECT 1;\n"))
        again = self.spawn("serve", *harness.on_free_ports(["--port", self.server.client_port]))
        self.assertRegex(again.stdout.readline(), harness.READY)
        self.assertIn("(1 row)", shell.ask("SELECT 1;\n"))


class Output(harness.ServerTest):
    def test_escape_sequences_in_data_stay_text(self):
        sql = "SELECT char(27) || ']0;title' || char(7, 155) AS \"\x1b[2J\""
        cases = [(["sql", sql, "--format", name], 0) for name in ("table", "csv", "jsonl")]
        for words, status in cases + [(["sql", 'SELECT * FROM "\x1b[2J"'], 1)]:
            with self.subTest(words):
                terminal = Terminal(self, *words, server=self.server)
                terminal.ends(status)
                self.assertIn("[2J", terminal.text)
                self.assertNotRegex(terminal.text, "[\x1b\x07\x9b]")

    def test_load_shows_a_bar_and_erases_it(self):
        terminal = Terminal(self, "load", self.write_file("a.csv", "n\n1\n2\n"), "--into", "t", server=self.server)
        terminal.ends()
        self.assertRegex(terminal.text, r"[█░]{10,} +\d+%.*\r\x1b\[Kt: 2 rows accepted\n\Z")


class LiveTable(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.server.sql("CREATE TABLE t (n INTEGER PRIMARY KEY, note);"
                        f"INSERT INTO t SELECT n, printf('%.100c', 'x') FROM {harness.numbers(100)}")

    def watch(self, order="n", *flags):
        sql = f"SELECT * FROM t\n  ORDER BY {order}"
        return Terminal(self, "watch", sql, *flags, server=self.server, size=(10, 60))

    def test_it_follows_the_changing_end_and_the_window(self):
        watch = self.watch()
        self.assertEqual(watch.frame("96-100 of 100 rows")[0], "watching SELECT * FROM t ORDER BY n")
        self.server.sql("INSERT INTO t VALUES (101, char(27) || '[2J')")
        watch.frame(r"101 │ \\x1b\[2J\n97-101 of 101 rows")
        self.server.sql("INSERT INTO t VALUES (0, 'first')")
        watch.frame("  0 │ first(?s:.*)1-5 of 102 rows")
        watch.resize(20, 30)
        self.assertEqual(max(map(len, watch.frame("1-15 of 102 rows"))), 30)
        watch.type(CTRL_C)
        watch.ends()
        self.assertTrue(watch.text.endswith(SCREEN_RESTORED))

    def test_keys(self):
        watch = self.watch()
        for key, rows in [("", "96-100"), (UP, "95-99"), (HOME, "\n1-5")]:
            watch.type(key)
            watch.frame(rows + " of 100 rows")
        watch.type("q")
        watch.ends()

    def test_a_descending_order_starts_at_the_top(self):
        self.assertRegex(self.watch("n DESC").frame("1-5 of 100 rows")[4], "^ 100 │")

    def test_ctrl_z_gives_the_terminal_back(self):
        watch = self.watch()
        watch.frame("100 rows")
        watch.ask(CTRL_Z, re.escape(SCREEN_RESTORED))
        watch.wait(lambda: ") T " in Path(f"/proc/{watch.process.pid}/stat").read_text(), "the stop")
        self.assertEqual(termios.tcgetattr(watch.slave), watch.modes)
        watch.process.send_signal(signal.SIGCONT)
        watch.expect("100 rows")

    def test_it_is_marked_stale_until_the_server_is_back(self):
        watch = self.watch()
        watch.frame("100 rows")
        self.server.kill()
        self.assertIn("96-100 of 100 rows", watch.frame(r"\nSTALE since [\d:]{8}, reconnecting: cannot connect")[-1])
        restart_in_place(self.server)
        self.server.sql("DELETE FROM t WHERE n > 50")
        self.assertEqual(watch.frame("46-50 of 50 rows")[1], "")
        watch.type("q")
        watch.ends()

    def test_without_retries_a_lost_server_is_told_on_the_normal_screen(self):
        watch = self.watch("n", "--retry", "off")
        watch.frame("100 rows")
        self.server.kill()
        watch.ends(1)
        self.assertIn(SCREEN_RESTORED + "error: ", watch.text)


class Demo(harness.SystemTest):
    def test_it_draws_serves_and_cleans_up(self):
        cases = [("C.UTF-8", "[\u2801-\u28ff]{3}", lambda demo: demo.type(CTRL_C)),
                 ("C", r"\A[ -~\n]*\*{3}[ -~\n]*\Z", lambda demo: demo.process.terminate())]
        for locale, drawing, end in cases:
            with self.subTest(locale):
                demo = Terminal(self, "demo", env={"TMPDIR": str(self.folder), "LC_ALL": locale})
                frame = "\n".join(demo.frame(r"simulated(?s:.*)then [1-9]\d* pushed live(?s:.*)q quits"))
                self.assertRegex(frame, drawing)
                address, sql = re.search(r"--server (\S+)", frame)[1], re.search("SELECT.*", frame)[0]
                self.assertGreater(self.weir("sql", "--server", address, "--format=csv", sql).stdout.count("\n"), 600)
                self.weir("sql", "--server", address, "INSERT INTO ticks (symbol, price) VALUES ('ACME', 9000)")
                demo.frame(r"\n ?[5-9]\d{3}\.\d\d ")
                end(demo)
                demo.ends()
                self.assertTrue(demo.text.endswith(SCREEN_RESTORED))
                self.assertEqual(list(self.folder.iterdir()), [])
