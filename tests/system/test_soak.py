"""A few seconds of the soak, for its counts, and its verdict on given samples."""

import contextlib
import io
import sys
import unittest

import harness

sys.path.append(str(harness.ROOT / "tests" / "bench"))

import soak  # noqa: E402
import soak_levels  # noqa: E402


class Load(harness.SystemTest):
    def test_the_counts_add_up_until_a_row_goes_missing(self):
        run = soak.Soak(self, 4, harness.seeded_random())
        with run.running() as wait:
            wait(run.seconds)
            harness.wait_until(lambda: wait(0) or run.server.value(
                "SELECT (SELECT count(*) = 2 FROM letters) AND (SELECT count(*) FROM settled WHERE paid > 0) AND "
                "dropped_rows FROM weir_streams WHERE name = 'ticks'"), "bad, late, joined and dropped rows")
        self.assertEqual([count for count in run.counts() if not count.adds_up], [])
        run.server.sql("DELETE FROM pulses WHERE n = (SELECT max(n) FROM pulses)")
        self.assertEqual([count.expected - count.found for count in run.writers.counts() if not count.adds_up], [1])


class Verdict(unittest.TestCase):
    def test_steady_growth_of_any_one_level_fails(self):
        cases = [("flat", lambda at: 100, True),
                 ("filling during the first fifth", lambda at: min(at + 1, 20), True),
                 ("a brief peak near the end", lambda at: 500 if at > 95 else 100, True),
                 ("a slow leak", lambda at: 100 + at / 2, False),
                 ("a step in the second half", lambda at: 100 if at < 70 else 130, False)]
        for name, value, is_level in cases:
            for level in soak_levels.LEVELS:
                samples = [[value(at) if each is level else 7 for each in soak_levels.LEVELS] for at in range(100)]
                with self.subTest(name, level=level.name), contextlib.redirect_stdout(io.StringIO()) as report:
                    self.assertEqual(soak.report_levels(samples, judged=True), is_level)
                    self.assertEqual(report.getvalue().count("MISSED"), 0 if is_level else 1)

    def test_only_high_water_marks_may_grow_by_a_fifth(self):
        samples = [[100 if at < 70 else 120] * len(soak_levels.LEVELS) for at in range(100)]
        self.assertEqual([trend.level.name for trend in soak_levels.trends(samples) if trend.is_level],
                         ["threads", "WAL, MB"])
