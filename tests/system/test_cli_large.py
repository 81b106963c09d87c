"""`weir sql` prints a large result as it arrives."""

import re
import signal
import unittest
from pathlib import Path

import harness

WIDTH = 1000
# The sanitizer otherwise holds on to freed memory.
NO_QUARANTINE = {"ASAN_OPTIONS": "quarantine_size_mb=0"}


def wide_rows(count):
    return f"SELECT n, printf('%.{WIDTH}c', 'x') AS wide FROM {harness.numbers(count)}"


def peak_kib(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


class LargeResults(harness.ServerTest):
    def test_each_format_has_one_header_and_every_row(self):
        count, wide = 2000, "x" * WIDTH
        numbers = range(1, count + 1)
        cases = {"csv": ["n,wide", *(f"{n},{wide}" for n in numbers)],
                 "jsonl": [f'{{"n":{n},"wide":"{wide}"}}' for n in numbers],
                 "table": ["n|wide", "+", *(f"{n}|{wide}" for n in numbers), "(2,000rows)"]}
        for name, expected in cases.items():
            with self.subTest(name):
                text = self.server.weir("sql", "--format", name, wide_rows(count)).stdout
                self.assertTrue(re.sub("[ -]", "", text).splitlines() == expected, text[-200:])

    def test_memory_does_not_follow_the_size_of_the_result(self):
        count = 60_000
        sql = self.server.spawn("sql", "--format=csv", wide_rows(count), env=NO_QUARANTINE)
        peaks = [peak_kib(sql) for at, _ in enumerate(sql.stdout) if at in (2000, count - 2000)]
        self.assertEqual(sql.wait(harness.PATIENCE_S), 0)
        result_kib = count * WIDTH // 1024
        self.assertLess(peaks[1] - peaks[0], result_kib // 10)
        self.assertLess(peaks[1], result_kib)

    def test_ctrl_c_ends_it_in_the_middle(self):
        count = 20_000
        sql = self.server.spawn("sql", "--format=jsonl", wide_rows(count))
        sql.stdout.readline()
        sql.send_signal(signal.SIGINT)
        self.assertLess(len(sql.stdout.readlines()), count // 2)
        self.assertEqual(sql.wait(harness.PATIENCE_S), 1)


if __name__ == "__main__":
    unittest.main()
