"""Runs the real `weir` for the system tests: $WEIR_BINARY, or build/weir.

    class Example(harness.ServerTest):
        def test_a_write_is_pushed(self):
            self.server.sql("CREATE TABLE t (n)")
            watch = self.server.watch("SELECT n FROM t")
            self.server.sql("INSERT INTO t VALUES (?)", [7])
            watch.wait_for([[7]])

Each test has a scratch folder. When it ends, its servers get SIGTERM, and it fails unless they exit with 0 and no
process has printed a sanitizer's report. Tests take the names of the harness_ modules from here.
"""

import os
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness_basics import (BINARY, HOST, PATIENCE_S, ROOT, SANITIZER_REPORT, check_no_sanitizer_report, exact,
                            json_lines, log_end, numbers, peer_may_close, read_to_end, seeded_random, wait_until)
from harness_copies import Copy, Watch
from harness_server import READY, Response, Server, on_free_ports

__all__ = ["BINARY", "HOST", "PATIENCE_S", "READY", "ROOT", "SANITIZER_REPORT", "STATUSES", "Copy", "Response",
           "Server", "ServerTest", "SystemTest", "Watch", "check_no_sanitizer_report", "exact", "json_lines", "log_end",
           "numbers", "on_free_ports", "peer_may_close", "read_to_end", "seeded_random", "wait_until"]

STATUSES = {"syntax": 400, "invalid": 400, "limit": 400, "denied": 403, "not_found": 404, "constraint": 409,
            "conflict": 409, "unavailable": 503}


class SystemTest(unittest.TestCase):
    """A test with a scratch folder, `self.folder`, which is also its commands' working and home folder."""

    maxDiff = 4000

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="weir-test-")))
        # Held but not listening, so that a command without a server cannot reach one that someone else runs.
        held = self.enterContext(socket.socket())
        held.bind((HOST, 0))
        self.dead_address = f"{HOST}:{held.getsockname()[1]}"

    def start_server(self, *options, file="weir.db", program=BINARY):
        server = Server(self, file, options, program)
        server.start()
        return server

    def write_file(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def assert_rows(self, rows, expected):
        """Tells 1 from 1.0, as assertEqual does not."""
        self.assertEqual(exact(rows), exact(expected))

    def assert_error(self, error, code, words="", status=None):
        """Checks what Response.error returned. `words` is a pattern for the message and hint, in any letter case."""
        self.assertEqual((error["code"], error["status"]), (code, status or STATUSES[code]), error)
        self.assertTrue(error["message"])
        self.assertRegex(f"{error['message']} {error['hint']}", f"(?i){words}")

    def environment(self, server=None, extra=None):
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("WEIR_", "XDG_", "LD_LIBRARY_PATH"))}
        address = server.address if server else self.dead_address
        return {**inherited, "HOME": str(self.folder), "WEIR_SERVER": address, **(extra or {})}

    def spawn(self, *arguments, server=None, env=None, program=BINARY, **options):
        """Starts a command, by default with text pipes for its output. It is killed if it outlives the test."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen([program, *map(str, arguments)], env=self.environment(server, env),
                                   **{"cwd": self.folder, **defaults, **options})
        self.addCleanup(reap, process)
        return process

    def weir(self, *arguments, input=None, status=0, patience_s=PATIENCE_S, **options):
        """Runs a command to its end, and returns a CompletedProcess. Fails on another `status`, unless that is None."""
        process = self.spawn(*arguments, **({} if input is None else {"stdin": subprocess.PIPE}), **options)
        stdout, stderr = process.communicate(input, patience_s)
        check_no_sanitizer_report(stderr)
        if status is not None:
            self.assertEqual(process.returncode, status, f"{process.args} printed:\n{stdout}\n{stderr}")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def reap(process):
    with process:
        process.kill()
        if process.stderr and not process.stderr.closed:
            check_no_sanitizer_report(process.stderr.read())


class ServerTest(SystemTest):
    """A test with a fresh server, `self.server`, started with `server_options`."""

    server_options = ()

    def setUp(self):
        super().setUp()
        self.server = self.start_server(*self.server_options)
