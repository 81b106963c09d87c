"""What every helper of the system tests shares: the binary, waiting, seeds, and small pieces of input."""

import contextlib
import json
import os
import random
import re
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("WEIR_BINARY", ROOT / "build" / "weir")).resolve()
HOST = "127.0.0.1"
PATIENCE_S = 30  # for any one wait; only a failing test uses it up
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL|SUMMARY): \w+Sanitizer|\w+Sanitizer:DEADLYSIGNAL|runtime error: ")


def wait_until(condition, what="a condition", patience_s=None):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + (patience_s or PATIENCE_S)
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return value


def seeded_random(name=""):
    """A generator that depends on $WEIR_SEED (default 1) and `name` alone. Prints the seed."""
    seed = os.environ.get("WEIR_SEED", "1")
    print(f"(WEIR_SEED={seed}) ", end="", flush=True)
    return random.Random(f"{seed} {name}")


def check_no_sanitizer_report(output):
    if isinstance(output, bytes):
        output = output.decode(errors="replace")
    if SANITIZER_REPORT.search(output or ""):
        raise AssertionError("a sanitizer reported:\n" + output)


def peer_may_close():
    """A context for sending what a server may hang up on."""
    return contextlib.suppress(ConnectionError)


def read_to_end(connection):
    """All that a socket receives until its peer closes it."""
    pieces = []
    with peer_may_close():
        while piece := connection.recv(1 << 16):
            pieces.append(piece)
    return b"".join(pieces)


def log_end(path):
    """Where the next commit goes in a served file's log, which may have zeros beyond that. The layouts are SQLite's."""
    with open(f"{path}-wal", "rb") as log, open(f"{path}-shm", "rb") as index:
        page_bytes, frames = int.from_bytes(log.read(12)[8:], "big"), memoryview(index.read(20)).cast("I")[4]
    return 32 + frames * (24 + page_bytes)


def numbers(count):
    """SQL for a table of `n` from 1 to `count`."""
    return f"(WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {count}) SELECT n FROM c)"


def exact(rows):
    """Rows in a form in which 1, 1.0 and true differ."""
    return [json.dumps(row, default=repr) for row in rows]


def json_lines(lines):
    """Each object as a line of JSON. Text and bytes go as they are, with a line end."""
    lines = (line if isinstance(line, (str, bytes)) else json.dumps(line) for line in lines)
    return b"".join((line.encode() if isinstance(line, str) else line) + b"\n" for line in lines)
