"""The recipe in docs/packets.md, fed by `weir sim packets`."""

import re
import unittest

import harness

RECIPE = re.search(r"```sql\n(.*?)```", (harness.ROOT / "docs" / "packets.md").read_text(), re.S)[1]
COLUMNS = "ts, board, audio, mic, adc, adc_at, temperature, temperature_at, marker, marker_at"
CLICK = 30000
PACKETS = 120


class Recipe(harness.ServerTest):
    def test_packets_come_apart_and_together_across_a_kill(self):
        self.server.sql(RECIPE)
        self.server.options = ("--port", self.server.client_port)
        sim = self.server.spawn("sim", "packets", "--boards", 2, "--drift", 500, "--miss", 0.2, "--rate", 150,
                                "--rows", PACKETS, "--start", "2024-01-02")
        harness.wait_until(lambda: self.server.value("SELECT count(*) FROM packets_again") > 0, "the first packets")
        self.server.restart(kill=True)
        self.assertEqual(sim.wait(harness.PATIENCE_S), 0, sim.stderr.read())
        self.server.sql("ADVANCE STREAM packets TO '2024-01-03'")

        self.server.wait_for_rows("SELECT count(*) FROM packets_again", [[PACKETS]])
        self.assertEqual(self.server.value(f"SELECT count(*) FROM (SELECT {COLUMNS} FROM packets "
                                           f"INTERSECT SELECT {COLUMNS} FROM packets_again)"), PACKETS)
        self.assertEqual(self.server.rows("SELECT sample_count(samples), count(*) FROM audio GROUP BY 1"),
                         [[4800, 200]])

        # A mean times the samples of a second is whole, so the last bit of a sum cannot tip the rounding.
        levels = self.server.rows(
            "SELECT datetime(substr(ts, 1, 19)), board, min(sample_min(samples)), max(sample_max(samples)),"
            " round(avg(sample_avg(samples)) * 48000) FROM audio GROUP BY 1, 2 ORDER BY 1, 2")
        self.server.wait_for_rows(
            "SELECT window_start, board, low, high, round(mean * 48000) FROM audio_levels ORDER BY 1, 2", levels)
        self.check_alignment()

    def check_alignment(self):
        """Each sample of both boards is aligned or a dead letter, and each segment starts with both boards' click."""
        for board, column, padded in (("board1", "audio", 1), ("board2", "other_audio", 2)):
            self.server.wait_for_rows(
                f"SELECT (SELECT sum(sample_count({column})) FROM aligned WHERE padded != {padded}) +"
                f" (SELECT sum(json_array_length(payload, '$.{column}')) FROM weir_dead_letters"
                " WHERE origin = 'align')",
                self.server.rows("SELECT sum(sample_count(audio)) FROM packets WHERE board = ?", [board]))
        starts = self.server.rows("SELECT sample_at(audio, 0), sample_at(other_audio, 0), min(rowid) FROM aligned "
                                  "GROUP BY segment")
        self.assertEqual({(first, second) for first, second, _ in starts}, {(CLICK, CLICK)})
        self.assertIn(len(starts), range(2, 9), "some markers are missed, and not all")
        self.assertEqual(self.server.rows("SELECT DISTINCT padded FROM aligned ORDER BY 1"), [[0], [1]])
        self.assertEqual(self.server.rows("SELECT reason FROM weir_dead_letters WHERE origin != 'align'"), [])


class Simulator(harness.ServerTest):
    def test_the_flags_shape_the_packets_and_the_seed_fixes_them(self):
        for name in ("one", "two"):
            self.server.weir("sim", "packets", "--into", name, "--channels", "fast=1000,slow=30", "--packet-size", 100,
                             "--markers", "off", "--start", "2024-01-02", "--rows", 40, "--rate", "max")
        reply = self.server.sql("SELECT * FROM one ORDER BY ts")
        self.assertEqual(reply["columns"], ["ts", "board", "fast", "slow", "slow_at"])
        self.assertEqual([(row[0], len(row[2]), row[4]) for row in reply["rows"][:2]],
                         [("2024-01-02 00:00:00", 100, [0, 33, 66]), ("2024-01-02 00:00:00.1", 100, [0, 33, 66])])
        self.assertEqual(reply["rows"], self.server.rows("SELECT * FROM two ORDER BY ts"))

    def test_wrong_usage(self):
        for words, message in (("packets --channels a=10,b=20", "none may be faster"),
                               ("packets --channels a", "not a channel"),
                               ("packets --channels a=10,board=5", "another column"),
                               ("packets --packet-size 0", "packet size"),
                               ("packets --start soon", "must be a time"),
                               ("stocks --boards 2", "takes no boards")):
            with self.subTest(words):
                self.assertIn(message, self.server.weir("sim", *words.split(), status=2).stderr)


if __name__ == "__main__":
    unittest.main()
