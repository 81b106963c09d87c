"""libweir, the commands and the weir:// source, given the addresses of a cluster whose nodes fail."""

import json
import subprocess

import cluster
import harness
import wire
from test_client import read_line

DRIVER = harness.BINARY.parent / "tests" / "client_driver"


def addresses(*nodes):
    return ",".join(node.address for node in nodes)


class Driver:
    """Steers client_driver.c. `events` has all that it has said."""

    def __init__(self, test, *nodes, silence_ms=0):
        self.process = test.spawn(addresses(*nodes), silence_ms, program=DRIVER, stdin=subprocess.PIPE)
        self.events, self.unread = [], []

    def tell(self, *commands):
        print(*commands, sep="\n", file=self.process.stdin, flush=True)

    def next(self, *kinds):
        while not (found := [event for event in self.unread if event[0] in kinds]):
            self.events.append(json.loads(read_line(self.process)))
            self.unread.append(self.events[-1])
        self.unread.remove(found[0])
        return found[0]

    def answer(self):
        return self.next("done", "failed", "stored")

    def sql(self, text, timeout_ms=0):
        self.tell(f"sql {timeout_ms} {text}")
        return self.answer()

    def where(self):
        self.tell("where")
        return self.next("at")[1]

    def wait_for_rows(self, rows):
        while self.next("rows")[1] != rows:
            pass

    def finish(self):
        """Fails on a leak, too."""
        _, stderr = self.process.communicate("", harness.PATIENCE_S)
        assert self.process.returncode == 0, stderr


class Library(cluster.ClusterTest):
    def test_it_leaves_a_stale_node_and_stays_when_all_are(self):
        nodes = self.start_cluster(3, relayed=True)
        writer, (first, behind) = nodes.writer(), nodes.followers()
        watcher, caller = Driver(self, first, behind, writer), Driver(self, first, writer)
        self.assertEqual(watcher.sql("CREATE TABLE t (n); INSERT INTO t VALUES (1)")[0], "done")
        self.assertEqual(caller.sql("SELECT count(*) FROM t")[2:], [0, 1])
        behind.value("SELECT n FROM t")
        watcher.tell("watch SELECT n FROM t ORDER BY rowid")
        watcher.wait_for_rows([1])

        for node in behind, first:
            node.link.cut()
            node.wait_for_status("stale")
        self.assertEqual([watcher.next("stale"), watcher.next("current")], [["stale", "unavailable"], ["current"]])
        self.assertEqual(watcher.where(), writer.address)
        writer.sql("INSERT INTO t VALUES (2)")
        caller.tell("sql 0 SELECT count(*) FROM t", "sql 0 INSERT INTO t VALUES (3)", "sql 0 INSERT INTO t VALUES (4)")
        self.assertEqual([caller.answer()[::2] for _ in range(3)], [["done", 0]] * 3)
        self.assertEqual((caller.events[-3][3], caller.where()), (2, writer.address))
        watcher.wait_for_rows([1, 2, 3, 4])

        command = writer.spawn("watch", "SELECT n FROM t")
        read_line(command)
        writer.link.cut()
        writer.wait_for_status("stale")
        watcher.next("stale")
        while not json.loads(read_line(command)).get("stale"):
            pass
        self.assertEqual(watcher.sql("SELECT count(*) FROM t")[2:], [1, 4])
        self.assertEqual(watcher.sql("INSERT INTO t VALUES (0)", timeout_ms=200)[:3], ["failed", "unavailable", 1])
        self.assertEqual(watcher.where(), writer.address)
        self.assertIn("stale: ", self.weir("sql", "--server", nodes.addresses, "SELECT 1").stderr)

        writer.kill()
        seen = len(watcher.events)
        harness.wait_until(lambda: watcher.sql("SELECT count(*) FROM t")[2:] == [1, 1], "a read on an older node")
        watcher.tell("sql 0 INSERT INTO t VALUES (5)", "sql 0 INSERT INTO t VALUES (6)")
        behind.link.mend()
        self.assertEqual([watcher.answer()[0], watcher.answer()[0]], ["done", "done"])
        watcher.next("current")
        watcher.wait_for_rows([1, 2, 3, 4, 5, 6])
        self.assertNotIn(["rows", [1]], watcher.events[seen:])
        watcher.finish()
        caller.finish()

    def test_it_leaves_a_paused_node_and_a_dead_one_and_stores_each_row_once(self):
        nodes = self.start_cluster(3)
        writer, (follower, last) = nodes.writer(), nodes.followers()
        writer.sql("CREATE STREAM numbers (n LONG); CREATE TABLE t (n)")
        driver = Driver(self, follower, writer, last, silence_ms=1500)
        driver.tell("watch SELECT count(*) FROM numbers", "produce 100")
        self.assertEqual(driver.answer(), ["stored", 100])

        follower.pause()
        driver.tell("produce 100", "sql 0 INSERT INTO t VALUES (1)")
        answers = sorted([driver.answer(), driver.answer()])
        self.assertEqual([answers[0][:3], answers[1]], [["failed", "disconnected", 0], ["stored", 200]])
        driver.wait_for_rows([200])
        follower.kill()

        driver.tell("produce 9800")
        driver.next("rows")
        writer.kill()
        self.assertEqual(driver.answer(), ["stored", 10_000])
        driver.wait_for_rows([10_000])
        self.assertEqual(last.rows("SELECT count(*), sum(n = rowid), (SELECT count(*) FROM t) FROM numbers"),
                         [[10_000, 10_000, 0]])
        driver.finish()


class Commands(cluster.ClusterTest):
    def test_they_go_on_through_the_death_of_the_writer(self):
        nodes = self.start_cluster(2)
        writer, [other] = nodes.writer(), nodes.followers()
        servers = {"WEIR_SERVER": addresses(writer, other)}
        writer.sql("CREATE STREAM lines (n LONG, padding TEXT);"
                   "CREATE STREAM ticks (symbol TEXT, price DOUBLE, size LONG);"
                   "CREATE STREAM notes (n LONG); INSERT INTO notes (n) VALUES (1)")
        reader = self.start_server(file="reader.db")
        reader.sql(f"CREATE SOURCE copy FROM 'weir://{writer.address}/notes', 'weir://{other.address}/notes' "
                   "INTO notes")
        reader.wait_for_rows("SELECT n FROM notes", [[1]])
        reader.sql(f"CREATE SINK back FROM notes TO 'weir://{writer.address}/echoes', 'weir://{other.address}/echoes'")
        count = 9000
        lines = "".join(f"{n},{'x' * 2000}\n" for n in range(1, count + 1))
        file = self.write_file("lines.csv", "n,padding\nbad,\n" + lines)
        watch = self.spawn("watch", "SELECT count(*) FROM lines", env=servers)
        read_line(watch)
        sim = self.spawn("sim", "stocks", "--rate", 2000, "--rows", 4000, env=servers)
        harness.wait_until(lambda: writer.value("SELECT count(*) FROM ticks"))
        stored = writer.watch("SELECT count(*) > 0 FROM lines", durable="true")
        load = self.spawn("load", file, "--into", "lines", env=servers)
        stored.wait_for([[1]])
        writer.kill()

        stdout, stderr = load.communicate(timeout=harness.PATIENCE_S)
        self.assertRegex(stdout, r"9,000 .*\b1 rejected", stderr)
        self.assertEqual(other.rows("SELECT count(*), sum(n = rowid) FROM lines"), [[count, count]])
        self.assertEqual(other.value("SELECT count(*) FROM weir_dead_letters"), 1)
        self.assertEqual((sim.wait(harness.PATIENCE_S), other.value("SELECT count(*) FROM ticks")), (0, 4000))
        while f"[{count}]" not in read_line(watch):
            pass
        self.weir("sql", "INSERT INTO notes (n) VALUES (2)", env=servers)
        reader.wait_for_rows("SELECT n FROM notes", [[1], [2]])
        other.wait_for_rows("SELECT n FROM echoes", [[2]])
        self.assertIn(other.address, self.weir("status", env=servers).stdout)
        self.weir("backup", "copy.db", env=servers)
        watch.terminate()
        self.assertRegex(watch.communicate(timeout=harness.PATIENCE_S)[1], "^stale: .*\ncurrent again")


class LoadsWithAnId(harness.ServerTest):
    def load(self, data, piece_bytes, ends=True):
        """The sums of the receipts, or the error's message."""
        connection = wire.Connection(self.server, self.server.data_port)
        connection.call("done", load=wire.pb.Load(into="lines", producer="job"))
        pieces = [data[at:at + piece_bytes] for at in range(0, len(data), piece_bytes)]
        accepted = rejected = 0
        for piece in pieces:
            last = ends and piece is pieces[-1]
            reply = connection.reply(connection.send(load_data=wire.pb.LoadData(data=piece, last=last)))
            if reply.HasField("error"):
                return reply.error.message
            accepted, rejected = accepted + reply.receipt.accepted, rejected + reply.receipt.rejected
        return accepted, rejected

    def test_another_try_stores_only_what_is_missing_however_the_bytes_come(self):
        self.server.sql("CREATE STREAM lines (n LONG, padding TEXT)")
        data = b"n,padding\nbad,\n" + b"".join(b"%d,%s\n" % (n, b"x" * 4000) for n in range(1, 2501))
        self.load(data[:5_000_000], 700_000, ends=False)
        self.assertLess(harness.wait_until(lambda: self.server.value("SELECT count(*) FROM lines")), 2500)
        self.assertIn("in other parts", self.load(data.replace(b"x" * 4000, b"x" * 3000), 1 << 20))
        self.assertEqual([self.load(data, size) for size in (len(data), 1_100_000)], [(2500, 1)] * 2)
        self.assertEqual(self.server.rows("SELECT count(*), sum(n = rowid), (SELECT count(*) FROM weir_dead_letters) "
                                          "FROM lines"), [[2500, 2500, 1]])
