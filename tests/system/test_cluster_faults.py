"""Three nodes on three NATS servers keep their promises while both are killed, paused and cut off.

WEIR_SEED picks the faults and the requests, and WEIR_FAULTS says how many faults. docs/development.md has the rest.
"""

import collections
import contextlib
import itertools
import os
import re
import shutil
import signal
import tempfile
import threading
import traceback
from pathlib import Path

import cluster
import cluster_log
import fault_checks
import fault_injection
import fault_subscribers
import fault_workload
import harness

FAULTS = int(os.environ.get("WEIR_FAULTS", "10"))
LOG_SIZE = "8MB"  # a few large commits fill it
REPLAY_RATE = 10
FLOWS = {  # each one's results, and what they must be
    "summing": ("SELECT unixepoch(window_start), k, n, total FROM sums ORDER BY 1, 2",
                "SELECT unixepoch(substr(ts, 1, 19)) / 2 * 2, k, count(*), sum(v) FROM events GROUP BY 1, 2 "
                "ORDER BY 1, 2"),
    "copying": ("SELECT ts, op, k, v FROM evens ORDER BY 1, 2, 3, 4",
                "SELECT ts, op, k, v FROM events WHERE v % 2 = 0 ORDER BY 1, 2, 3, 4"),
}


class Threads:
    """Functions of an event that ends them. What they raise is kept in `failures`."""

    def __init__(self, test, functions):
        self.ending, self.failures = threading.Event(), []
        self.threads = [threading.Thread(target=self._run, args=[function], daemon=True) for function in functions]
        test.addCleanup(self.ending.set)
        for thread in self.threads:
            thread.start()

    def _run(self, function):
        try:
            function(self.ending)
        except Exception:
            self.failures.append(traceback.format_exc())

    def finish(self):
        self.ending.set()
        harness.wait_until(lambda: not any(thread.is_alive() for thread in self.threads), "the clients to end")
        assert not self.failures, "\n".join(self.failures)


class Faults(cluster.ClusterTest):
    def setUp(self):
        super().setUp()
        self.nodes = self.start_cluster(3, "--cluster-log-size", LOG_SIZE, relayed=True,
                                        nats=cluster.NatsServers(self, 3, relayed=True))
        self.nodes.writer().sql(fault_workload.SCHEMA)
        self.workload = fault_workload.Workload(self.nodes)
        self.log = cluster_log.Recorder(self.nodes)
        self.faults = fault_injection.Faults(self.nodes, self.workload, self.log)
        self.subscribers = fault_subscribers.subscribe(self.nodes)

    def test_no_promise_is_broken(self):
        try:
            history = self.live_through_faults(harness.seeded_random())
            self.assertEqual(fault_checks.violations(history), {})
            self.assert_it_was_a_test(history)
        except BaseException:
            print(f"\nthe history, the logs and the files are kept in {self.keep_evidence()}")
            raise

    def live_through_faults(self, random):
        watchers = Threads(self, [self.log.run, *(subscriber.run for subscriber in self.subscribers)])
        replay = self.start_replay()
        clients = Threads(self, [lambda ending, client=client, own=type(random)(random.random()): client(own, ending)
                                 for client in self.workload.clients])
        self.faults.run(random, FAULTS)
        clients.finish()
        history = self.gather(self.finish_replay(replay))
        watchers.ending.set()
        for subscriber in self.subscribers:
            subscriber.close()
        watchers.finish()
        return history

    def start_replay(self):
        """libweir's producer, with more rows than it will have time for."""
        rows = ({"n": n} for n in range(REPLAY_RATE * fault_injection.RECOVERY_S * (FAULTS + 1)))
        return self.spawn("sim", "replay", self.write_file("replayed.jsonl", harness.json_lines(rows)),
                          "--rate", REPLAY_RATE, "--retry", "1h", "--server", self.nodes.addresses)

    def finish_replay(self, replay):
        """Returns how many rows it says were accepted. Between two nodes it would not wait for its last rows."""
        def count():
            return self.settled_rows("SELECT count(*) FROM replayed")
        before = count()
        harness.wait_until(lambda: replay.poll() is not None or count() > before, "the replay to go on")
        replay.send_signal(signal.SIGINT)
        stdout, stderr = replay.communicate(timeout=harness.PATIENCE_S)
        self.assertEqual(replay.returncode, 0, stderr)
        return int(re.fullmatch(r"replayed: ([\d,]+) rows? accepted\n", stdout)[1].replace(",", ""))

    def settled_rows(self, sql):
        """NATS may still be electing, and so make a node resign, after the last fault is mended."""
        def answer():
            reply = self.nodes.writer().post_sql(sql)
            return reply.status != 503 and not reply.ok().get("stale") and reply.json
        return self.nodes.wait_until(answer, f"an answer to {sql}")["rows"]

    @staticmethod
    def once_settled(look, is_right):
        """What `look` gives once that is right, or else in the end, for a check to judge."""
        with contextlib.suppress(AssertionError):
            return harness.wait_until(lambda: is_right(found := look()) and found)
        return look()

    def gather(self, replay_count):
        rows = self.settled_rows
        rows("ADVANCE STREAM events TO '2024-02-01'")
        flows = self.once_settled(lambda: {name: (rows(ours), rows(plain)) for name, (ours, plain) in FLOWS.items()},
                                  lambda found: all(ours == plain for ours, plain in found.values()))
        copies = self.once_settled(lambda: [(f"{each.name} to {each.sql}", each.rows(), rows(each.sql))
                                            for each in self.subscribers],
                                   lambda found: all(copy == answer for _, copy, answer in found))
        files = self.once_settled(lambda: {node.name: cluster.read_file(node.file) for node in self.nodes},
                                  lambda found: not cluster.differences(found))
        self.log.wait_for_end()
        return fault_checks.History(
            writes=self.workload.writes, reads=self.workload.reads, entries=list(self.log.entries),
            stored={table: rows(f"SELECT rowid, op FROM {table}") for table in ("ledger", "events")},
            transfers=rows("SELECT payer, payee, amount FROM ledger WHERE amount NOT NULL"),
            balances=dict(rows("SELECT * FROM accounts")), counter=rows("SELECT n FROM counter")[0][0],
            replayed=[n for [n] in rows("SELECT n FROM replayed ORDER BY rowid")], replay_count=replay_count,
            flows=flows, copies=copies, files=files,
            discarded_files=[file.name for file in self.folder.glob("*.diverged-*")],
            log_losses=self.count_in_logs("the log is empty or behind this file") - 1)  # once at the founding

    def count_in_logs(self, text):
        return sum(log.read_text().count(text) for node in self.nodes for log in node.logs)

    def assert_it_was_a_test(self, history):
        outcomes = collections.Counter(write.outcome for write in history.writes)
        fresh = [read for read in history.reads if not read.stale]
        epochs = {entry.epoch for entry in history.entries}
        cut_off = cluster_log.unfinished_commits(history.entries)
        copied = self.count_in_logs('"file_copied"')
        times = sorted(write.ended for write in history.writes if write.outcome == fault_workload.ACKNOWLEDGED)
        outage_s = max(after - before for before, after in itertools.pairwise(times))
        print(f"{FAULTS} faults in {self.workload.now():.0f} s: writes {dict(outcomes)}, {len(fresh)} fresh reads of "
              f"{len(history.reads)}, {len(epochs)} epochs, {len(history.entries)} entries read of {self.log.next - 1},"
              f" {len(cut_off)} commits cut off, {copied} files copied, {history.log_losses} signs of a lost log, "
              f"at most {outage_s:.0f} s without a write")
        self.assertGreater(len(history.entries), 0.9 * self.log.next)
        self.assertEqual({read.node for read in fresh}, {node.name for node in self.nodes})
        if FAULTS >= len(self.faults.kinds):
            self.assertEqual({write.kind for write in history.writes if write.outcome == fault_workload.ACKNOWLEDGED},
                             {"transfer", "keyed transfer", "ingest", "keyed ingest", "batch", "schema", "large"})
            self.assertTrue(cut_off and copied and len(epochs) > 1)

    def keep_evidence(self):
        kept = Path(tempfile.mkdtemp(prefix="weir-faults-"))
        requests = [(request.began, request) for request in [*self.workload.writes, *self.workload.reads]]
        lines = sorted([*requests, *self.faults.record], key=lambda line: line[0])
        (kept / "history").write_text("".join(f"{self.workload.clock(at)} {what}\n" for at, what in lines))
        (kept / "entries").write_text("".join(f"{entry}\n" for entry in list(self.log.entries)))
        for node in self.nodes:
            (kept / f"{node.name}.log").write_bytes(b"".join(log.read_bytes() for log in node.logs))
        for server in self.nodes.nats:
            shutil.copy(server.log, kept / f"{server.name}.log")
        for file in [*self.folder.glob("*.db*"), *self.folder.glob("watch-*.log")]:
            with contextlib.suppress(FileNotFoundError):
                shutil.copy(file, kept)
        return kept
