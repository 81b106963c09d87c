"""What `./run cluster` runs: the demo on three nodes, whose writer can be killed."""

import os
import re
import signal
import sys
import threading
from pathlib import Path

import harness


class LocalCluster(harness.SystemTest):
    def test_the_ticks_outlast_the_writer_and_nothing_outlasts_the_end(self):
        script = self.spawn(harness.ROOT / "tools" / "local_cluster.py", harness.BINARY, program=sys.executable,
                            env={"TMPDIR": str(self.folder)})
        lines = []
        threading.Thread(target=lines.extend, args=[script.stdout], daemon=True).start()

        def printed(pattern):
            def search():
                self.assertIsNone(script.poll() and script.stderr.read())
                return re.search(pattern, "".join(lines), re.MULTILINE)
            return harness.wait_until(search, pattern, patience_s=90)
        printed("Ctrl-C")
        servers, writer = printed(r"WEIR_SERVER=(\S+)")[1], printed(r"kill -9 (\d+)")[1]
        printed(rf"^node\d +writer +{writer} .*http://")
        children = Path(f"/proc/{script.pid}/task/{script.pid}/children").read_text().split()
        self.assertEqual(len(children), 7)
        self.assertIn(writer, children)

        def count(table):
            done = self.weir("sql", "--server", servers, "--format", "csv", f"SELECT count(*) FROM {table}")
            return int(done.stdout.split()[-1])
        self.assertGreater(count("ticks"), 4800)
        os.kill(int(writer), signal.SIGKILL)
        printed(r"has ended, and starts again(?s:.*)is the writer")
        ticks, candles = count("ticks"), count("candles")
        harness.wait_until(lambda: count("ticks") > ticks and count("candles") > candles, "more ticks and candles")

        script.terminate()
        self.assertEqual(script.wait(harness.PATIENCE_S), 0)
        self.assertEqual([pid for pid in children if Path(f"/proc/{pid}").exists()], [])
        self.assertEqual(list(self.folder.iterdir()), [])


class Elsewhere(harness.ServerTest):
    def test_the_demo_leaves_a_servers_own_ticks_alone(self):
        self.server.sql("CREATE STREAM ticks (ts TIMESTAMP, price DOUBLE); INSERT INTO ticks VALUES ('2020-01-01', 1)")
        self.assertIn("ticks", self.weir("demo", "--server", self.server.address, status=1).stderr)
        self.assertEqual(self.server.rows("SELECT price FROM ticks"), [[1.0]])
