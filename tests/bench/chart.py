"""The console's benchmark: the first paint of a long history, and the page's memory under live rows.

docs/performance.md has the method. A missed target is a figure; a wrong result is a failure.
"""

import argparse
import contextlib
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))

import console  # noqa: E402
import harness  # noqa: E402

SYMBOLS = ["IBM", "KODK", "MSFT", "XRX"]
ROWS_PER_SECOND = 1000
MOST_PAINT_RATIO = 3
MOST_GROWTH = 1.2
SAMPLES = 20
HISTORY = f"""
CREATE STREAM ticks (ts TIMESTAMP, symbol TEXT, price DOUBLE, size LONG);
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < :rows)
INSERT INTO ticks SELECT strftime('%Y-%m-%d %H:%M:%f', :start + i * 1.0 / {ROWS_PER_SECOND}, 'unixepoch'),
    :symbols ->> (i % {len(SYMBOLS)}), round(100 + 20 * (i % {len(SYMBOLS)}) + 9 * sin(i / 5e4) + sin(i / 70.0), 2), 100
FROM n"""
PAINT = """
document.querySelector("textarea").value = args[0];
const drawn = new Promise((resolve) => new PerformanceObserver((marks, observer) => {
    if (marks.getEntriesByName("weir:chart").length > 0) {
        observer.disconnect();
        resolve();
    }
}).observe({ type: "mark" }));
const start = performance.now();
args[1].click();
await drawn;
await new Promise(requestAnimationFrame);
return (performance.now() - start) / 1000;
"""
ADD_TABLE = """
const { mountView } = await import("./console/views/view.js");
const box = document.createElement("div");
box.style.height = "300px";
document.querySelector(".output").prepend(box);
window.table = mountView(box, { sql: "SELECT * FROM ticks", kind: "table" }, new AbortController().signal);
"""


def verdict(met):
    return "met" if met else "missed"


def renderer_bytes(process):
    """The anonymous resident memory of Chromium's renderers below this process."""
    total = 0
    with contextlib.suppress(OSError):
        folder = Path("/proc", str(process))
        if b"--type=renderer" in (folder / "cmdline").read_bytes():
            total += 1024 * int(re.search(r"RssAnon:\s*(\d+)", (folder / "status").read_text())[1])
        for children in folder.glob("task/*/children"):
            total += sum(map(renderer_bytes, children.read_text().split()))
    return total


class Bench(console.ConsoleTest):
    def read_seconds(self, sql):
        start = time.perf_counter()
        response = self.server.http("POST", "/v1/sql", sql)
        seconds = time.perf_counter() - start
        assert response.status == 200, response.body
        return seconds

    def rows_charted(self):
        return int(re.search(r"([\d,]+) rows", self.text(".chart-note"))[1].replace(",", ""))

    def paint_once(self, number, rows):
        """Each round has its own text, so that it shares no collection with the one before."""
        sql = f"SELECT ts, symbol, price /* round {number} */ FROM ticks"
        self.driver.get("about:blank")
        self.open("query")
        self.find("button", "ticks")
        paint = self.js(PAINT, sql, self.find("button", "Run"))
        assert self.rows_charted() == rows, self.text("main")
        reducing = self.server.value("SELECT sql FROM weir_collections WHERE instr(sql, ?) AND instr(sql, 'floor(')",
                                     [sql])
        return paint, self.read_seconds(sql), self.read_seconds(reducing)

    def measure_paint(self, rows, rounds):
        times = [self.paint_once(number, rows) for number in range(rounds)]
        print(f"The console's line chart of {rows} simulated ticks of {len(SYMBOLS)} symbols, median of {rounds}")
        print(f"  {'first paint':24}{statistics.median(each[0] for each in times):7.3f} s")
        for place, name in [(1, "the SELECT, read whole"), (2, "the reducing query")]:
            ratios = [each[0] / each[place] for each in times]
            ratio = statistics.median(ratios)
            print(f"  {name:24}{statistics.median(each[place] for each in times):7.3f} s   ratio {ratio:.2f}, from "
                  f"{min(ratios):.2f} to {max(ratios):.2f} (at most {MOST_PAINT_RATIO}: "
                  f"{verdict(ratio <= MOST_PAINT_RATIO)})")

    def sample_memory(self):
        self.driver.execute_cdp_cmd("HeapProfiler.collectGarbage", {})
        return (self.driver.execute_cdp_cmd("Runtime.getHeapUsage", {})["usedSize"] / 1e6,
                renderer_bytes(self.driver.service.process.pid) / 1e6,
                self.driver.execute_cdp_cmd("Memory.getDOMCounters", {})["nodes"])

    def measure_memory(self, rows, seconds):
        live_rows = seconds * ROWS_PER_SECOND
        self.js(ADD_TABLE)
        simulator = self.server.spawn("sim", "stocks", "--symbols", ",".join(SYMBOLS), "--rate", ROWS_PER_SECOND,
                                      "--rows", live_rows)
        start = time.monotonic()
        samples = []
        for number in range(1, SAMPLES + 1):
            time.sleep(max(0, start + seconds * number / SAMPLES - time.monotonic()))
            samples.append(self.sample_memory())
        assert simulator.wait(harness.PATIENCE_S) == 0, simulator.stderr.read()
        harness.wait_until(lambda: self.rows_charted() == rows + live_rows, "the chart to show every row")
        self.wait_for_text(self.server.value("SELECT max(ts) FROM ticks"), ".rows")
        reruns = self.server.value("SELECT sum(reruns) FROM weir_collections WHERE instr(sql, 'FROM ticks)') AND "
                                   "NOT instr(sql, 'weir_collections')")
        print(f"That chart and a table, while {ROWS_PER_SECOND} rows a second arrive for {seconds} s ({reruns} reruns)")
        print(f"  {'':24}{'second fifth':>13}{'last fifth':>13}")
        fifth = SAMPLES // 5
        for name, values in zip(["JavaScript heap, MB", "renderers' memory, MB", "DOM nodes"], zip(*samples)):
            early, late = statistics.median(values[fifth:2 * fifth]), statistics.median(values[-fifth:])
            print(f"  {name:24}{early:13.1f}{late:13.1f}   ratio {late / early:.2f} (at most {MOST_GROWTH}: "
                  f"{verdict(late / early <= MOST_GROWTH)})")


def main():
    parser = argparse.ArgumentParser(prog="./run bench console", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of history, from 5000")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=300, help="of live rows")
    parser.add_argument("--folder", default=harness.BINARY.parent, help="for scratch files")
    for unused in ("--collections", "--connections"):
        parser.add_argument(unused, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.rows < 5000 or options.rounds < 1 or options.seconds < 1:
        parser.error("it needs at least 5000 rows, one round and one second")
    tempfile.tempdir = str(Path(options.folder).resolve())
    bench = Bench()
    with contextlib.ExitStack() as stack:
        stack.callback(Bench.doClassCleanups)
        stack.callback(bench.doCleanups)
        Bench.setUpClass()
        bench.setUp()
        bench.server.sql(HISTORY, {"rows": options.rows, "symbols": str(SYMBOLS).replace("'", '"'),
                                   "start": int(time.time() - options.rows / ROWS_PER_SECOND) - 1})
        bench.measure_paint(options.rows, options.rounds)
        bench.measure_memory(options.rows, options.seconds)
        bench.tearDown()


if __name__ == "__main__":
    main()
