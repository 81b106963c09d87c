"""History from a file and live rows as one collection, through the commands that a user types."""

import datetime
import json

import harness

QUERY = "SELECT date, close FROM prices WHERE symbol = 'KODK' ORDER BY date"
DAYS = 400


def simulated_history(random):
    """A price file as a stock exchange exports it, newest day first, and the [date, close, volume] that it means."""
    lines, rows = [], []
    for number in range(DAYS):
        day = datetime.date(2023, 1, 3) + datetime.timedelta(days=number)
        close, volume = random.randrange(150, 3700) / 100, random.randrange(900, 20_000_000)
        lines.append(f'{day:%m/%d/%Y},${close:.2f},"{volume:,}",${close + 0.125:.3f}')
        rows.append([f"{day} 00:00:00", close, volume])
    return "\r\n".join(["Date,Close,Volume,High", *reversed(lines)]) + "\r\n", rows


class MainJob(harness.ServerTest):
    def setUp(self):
        super().setUp()
        text, self.loaded = simulated_history(harness.seeded_random())
        self.history = [row[:2] for row in self.loaded]
        self.server.weir("load", self.write_file("prices.csv", text), "--into", "prices", "--set", "symbol=KODK")

    def send_price(self, date, close, symbol="KODK"):
        self.server.send_lines({"into": "prices", "row": {"date": date, "close": close, "symbol": symbol}})

    def test_the_file_is_stored_with_its_types(self):
        self.assert_rows(self.server.rows("SELECT date, close, volume FROM prices ORDER BY date"), self.loaded)

    def test_history_runs_on_into_live_rows(self):
        watch = self.server.watch(QUERY)
        self.assert_rows(watch.rows, self.history)
        self.send_price("2024-03-04", 99.0, symbol="IBM")
        self.send_price("2024-03-04", 6.04)
        self.assertEqual([change["op"] for change in watch.next_push()], ["insert"])
        self.send_price("2022-12-30", 3.05)
        watch.next_push()
        self.assert_rows(watch.rows, [["2022-12-30 00:00:00", 3.05], *self.history, ["2024-03-04 00:00:00", 6.04]])

    def test_a_correction_by_sql_is_pushed(self):
        watch = self.server.watch(QUERY)
        second = watch.order[1]
        self.server.weir("sql", "UPDATE prices SET close = 0.5 WHERE date = '2023-01-04'")
        self.assertEqual([(change["op"], change["id"]) for change in watch.next_push()], [("update", second)])
        self.server.weir("sql", "DELETE FROM prices WHERE date > '2023-01-04'")
        watch.next_push()
        self.assert_rows(watch.rows, [self.history[0], ["2023-01-04 00:00:00", 0.5]])

    def test_the_watch_command_shows_the_same(self):
        process = self.server.spawn("watch", QUERY)
        copy = harness.Copy()
        live = self.history + [["2024-03-04 00:00:00", 6.04]]
        for event in map(json.loads, process.stdout):
            if event["event"] == "reset":
                copy.reset(event["columns"], event["ordered"])
            for change in event.get("changes", []):
                copy.apply(change)
            if event["event"] == "change" and copy.equals(self.history):
                self.send_price("2024-03-04", 6.04)
            if copy.equals(live) or event["event"] == "progress" and copy.rows != self.history:
                break
        self.assert_rows(copy.rows, live)

    def test_what_was_acknowledged_survives_kill_9(self):
        self.server.ingest("prices", [{"date": "2024-03-04", "close": 6.04, "symbol": "KODK"}])
        self.server.sql("DELETE FROM prices WHERE date = '2023-01-03'")
        self.server.restart(kill=True)
        expected = self.history[1:] + [["2024-03-04 00:00:00", 6.04]]
        watch = self.server.watch(QUERY)
        self.assert_rows(watch.rows, expected)
        self.send_price("2024-03-05", 6.1)
        watch.wait_for(expected + [["2024-03-05 00:00:00", 6.1]])

    def test_plain_sqlite_reads_the_file_while_it_is_served_and_after(self):
        self.assert_rows(self.server.file_rows(QUERY), self.history)
        self.server.stop()
        self.assert_rows(self.server.file_rows(QUERY), self.history)
        self.assertEqual(self.server.file_rows("PRAGMA integrity_check"), [["ok"]])
        self.assertEqual(self.server.file_rows("SELECT strftime('%Y', min(date)) FROM prices"), [["2023"]])
