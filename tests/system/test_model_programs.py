"""Models that are programs in the folder --models."""

import json
import os
import re
from pathlib import Path

import harness

DOUBLER = """#!/usr/bin/python3 -S
import json, os, sys, time
for line in sys.stdin:
    x = json.loads(line)["x"]
    if x == -1:
        sys.exit("cannot do that")
    if x == -2:
        time.sleep(600)
    if x == -3:
        os.write(1, b"thinking\\n{}\\n")
        continue
    print(json.dumps({"y": x * 2, "pid": os.getpid(), "words": sys.argv[1:]}), flush=True)
"""


def status_of(pid):
    try:
        return Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return ""


def is_alive(pid):
    return re.search(r"\nState:\t[^Z]", status_of(pid))


def children_of(pid):
    return [name for name in os.listdir("/proc") if name.isdigit() and f"\nPPid:\t{pid}\n" in status_of(name)]


class Programs(harness.SystemTest):
    def setUp(self):
        super().setUp()
        self.write_file("models/double.py", DOUBLER).chmod(0o755)
        self.server = self.start_server("--models", self.folder / "models")

    def define(self, options):
        self.server.sql("CREATE OR REPLACE MODEL m AT 'exec:double.py' INPUT (x LONG) "
                        f"OUTPUT (y LONG, pid LONG, words JSON) WITH ({options})")

    def wire(self, options):
        self.define(options)
        self.server.sql("CREATE STREAM s (x LONG); CREATE FLOW f AS FROM s |> CALL m |> INTO r")

    def pid_after(self, x):
        self.server.ingest("s", [{"x": x}])
        self.server.wait_for_rows(f"SELECT y FROM r WHERE x = {x}", [[2 * x]])
        return self.server.value(f"SELECT pid FROM r WHERE x = {x}")

    def test_it_is_kept_running_with_its_own_descriptors_and_ends_with_the_server(self):
        self.wire("""args = '["two words", "$HOME"]', batch_rows = 20000""")
        self.server.sql(f"INSERT INTO s (x) SELECT n FROM {harness.numbers(8000)}")  # more than a pipe holds
        pid = self.pid_after(0)
        [[count, pids, words]] = self.server.rows("SELECT sum(y = 2 * x), count(DISTINCT pid), max(words) FROM r")
        self.assertEqual((count, pids, json.loads(words)), (8001, 1, ["two words", "$HOME"]))
        self.assertEqual(sorted(os.listdir(f"/proc/{pid}/fd")), ["0", "1", "2"])
        self.assertRegex(status_of(pid), r"SigBlk:\s0+\n")
        self.assertEqual(children_of(self.server.process.pid), [str(pid)])
        self.server.sql("PAUSE MODEL m")
        harness.wait_until(lambda: not status_of(pid), "it to be reaped")
        self.server.sql("RESUME MODEL m")
        pid = self.pid_after(-10)
        self.server.ingest("s", [{"x": -2}])
        self.server.wait_for_rows("SELECT lag_rows FROM weir_connectors", [[1]])
        self.server.kill()
        harness.wait_until(lambda: not is_alive(pid), "it to end with the server")

    def reason_after(self, x):
        self.server.ingest("s", [{"x": x}])
        letter = f"SELECT reason FROM weir_dead_letters WHERE json_extract(payload, '$.x') = {x}"
        return harness.wait_until(lambda: self.server.rows(letter))[0][0]

    def test_it_is_started_again_after_it_dies_or_loses_step_and_killed_when_it_hangs(self):
        self.wire("retries = 0")
        pids = {self.pid_after(10)}
        for x, words in (-1, "status 1.*cannot do that"), (-3, "more lines"):
            self.assertRegex(self.reason_after(x), words)
            pids.add(self.pid_after(-x))
        self.assertEqual(len(pids), 3)
        self.define("retries = 0, timeout = '200ms'")
        self.assertRegex(self.reason_after(-2), "timeout")
        harness.wait_until(lambda: not children_of(self.server.process.pid), "the programs to be reaped")

    def test_it_must_be_inside_the_folder(self):
        def define(address, server=self.server):
            return server.post_sql(f"CREATE OR REPLACE MODEL m AT '{address}' INPUT (x LONG) OUTPUT (y LONG)")

        outside = self.write_file("models-not/double.py", DOUBLER)
        outside.chmod(0o755)
        (self.folder / "models/link.py").symlink_to(outside)
        for name in outside, "../models-not/double.py", "../missing", "link.py":
            self.assert_error(define(f"exec:{name}").error(), "denied", "not inside the folder --models")
        self.assert_error(define("exec:double.py", self.start_server(file="other.db")).error(), "denied", "--models")
        self.write_file("models/plain.txt", "")
        for name, words in ("missing", "No such file"), ("plain.txt", "Permission denied"):
            define(f"exec:{name}").ok()
            self.server.wait_for_rows(f"SELECT last_error LIKE '%{words}%' FROM weir_connectors", [[1]])
