"""Clusters of the real `weir` on Debian's nats-server, all on loopback.

    class Example(cluster.ClusterTest):
        def test_a_follower_takes_over(self):
            nodes = self.start_cluster(3)
            nodes.writer().sql("CREATE TABLE t (n)")
            nodes.writer().kill()
            nodes.writer().sql("INSERT INTO t VALUES (1)")
            nodes.assert_same_files()

A class's tests share one NATS server, each cluster under a name of its own. A test that harms NATS, or wants three
servers or other settings, passes its own: `self.start_cluster(3, nats=cluster.NatsServers(self, 3))`.
"""

import contextlib
import http.client
import itertools
import json
import signal
import socket
import sqlite3
from pathlib import Path

import brokers
import harness
import relay

TIMEOUT = "1s"  # --cluster-timeout
GLANCE_S = 2  # for an answer that is only asked for again if it does not come
NAMES = (f"test{number}" for number in itertools.count(1))


def reserve_port(test):
    """A port that the system gives to nobody else while the test lasts, but on which a server can listen."""
    held = test.enterContext(socket.socket())
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind((harness.HOST, 0))
    return held.getsockname()[1]


def glance(port, path):
    """The JSON of a GET, whatever its status; {} if none comes soon."""
    with contextlib.closing(http.client.HTTPConnection(harness.HOST, port, timeout=GLANCE_S)) as connection:
        try:
            connection.request("GET", path)
            return json.loads(connection.getresponse().read())
        except (OSError, http.client.HTTPException, ValueError):
            return {}


class Pausable:
    paused = False

    def pause(self):
        """SIGSTOP. Returns once it has stopped."""
        self.paused = True
        self.process.send_signal(signal.SIGSTOP)
        status = Path(f"/proc/{self.process.pid}/status")
        harness.wait_until(lambda: "(stopped)" in status.read_text(), "the process to stop")

    def resume(self):
        if self.paused:
            self.process.send_signal(signal.SIGCONT)
        self.paused = False

    @property
    def running(self):
        return self.process is not None and not self.paused and self.process.poll() is None


class NatsServer(brokers.Nats, Pausable):
    """Has start, kill, pause, resume and client. `routes` are the relays between it and the other servers."""

    def __init__(self, test, name):
        brokers.Daemon.__init__(self, test)
        self.name, self.process, self.routes = name, None, relay.Relays()
        self.port, self.route_port, self.monitor_port = (reserve_port(test) for _ in range(3))
        self.log = self.folder / "nats.log"

    def configure(self, settings, route_ports):
        if route_ports:
            # What it advertises leads nowhere, or the others would find ways around the relays.
            routes = ", ".join(f'"nats://{harness.HOST}:{port}"' for port in route_ports)
            settings += (f'\ncluster {{ name: test, listen: "{harness.HOST}:{self.route_port}", no_advertise: true, '
                         f'advertise: "{self.test.dead_address}", routes: [{routes}] }}')
        self.program = brokers.find_program("nats-server")
        (self.folder / "conf").write_text(
            f'server_name: {self.name}\nlisten: "{harness.HOST}:{self.port}"\nlog_file: "{self.log}"\n'
            f'http: "{harness.HOST}:{self.monitor_port}"\n'
            f'jetstream {{ store_dir: "{self.folder}", max_file_store: 1TB }}\n{settings}\n')

    def kill(self):
        super().kill()
        self.paused = False

    def leads_a_stream(self):
        accounts = glance(self.monitor_port, "/jsz?streams=true").get("account_details", [])
        streams = [stream for account in accounts for stream in account.get("stream_detail", [])]
        return any(stream.get("cluster", {}).get("leader") == self.name for stream in streams)


class NatsServers(list):
    """One server with JetStream, or a cluster of them. `settings` are lines for each one's configuration."""

    def __init__(self, test, count=1, settings="", relayed=False, start=True):
        super().__init__(NatsServer(test, f"nats{index}") for index in range(count))
        for server in self:
            server.configure(settings, [self._route(test, server, other) if relayed else other.route_port
                                        for other in self if other is not server])
        if start:
            self.start()

    @staticmethod
    def _route(test, server, other):
        route = relay.Relay(test, lambda: other.route_port)
        server.routes.append(route)
        other.routes.append(route)
        return route.port

    def start(self):
        """Returns once JetStream works."""
        for server in self:
            server.start()

        def ready(server):
            return glance(server.monitor_port, "/healthz").get("status") == "ok" and (
                len(self) == 1 or glance(server.monitor_port, "/jsz").get("meta_cluster", {}).get("leader"))
        harness.wait_until(lambda: all(map(ready, self)), "JetStream")

    def leader(self):
        """The server that leads the log just now, or None."""
        return next((server for server in self if server.running and server.leads_a_stream()), None)


class Node(harness.Server, Pausable):
    """Keeps its file and its ports when it is started again. `link` has the relays to NATS, if it is relayed."""

    def __init__(self, cluster, name, options, file, relayed):
        test = cluster.test
        self.name, self.logs = name, []
        self.link = relay.Relays(relay.Relay(test, lambda port=server.port: port) for server in cluster.nats if relayed)
        servers = ",".join(f"{harness.HOST}:{way.port}" for way in self.link or cluster.nats)
        self.client_port, self.data_port, self.http_port = (reserve_port(test) for _ in range(3))
        self.address = f"{harness.HOST}:{self.client_port}"
        defaults = {"--cluster": f"nats://{cluster.login}{servers}/{cluster.name}", "--node-name": name,
                    "--cluster-timeout": cluster.timeout, "--port": self.client_port, "--data-port": self.data_port,
                    "--http-port": self.http_port}
        added = [word for flag, value in defaults.items() if value and flag not in options for word in (flag, value)]
        super().__init__(test, file or f"{cluster.name}-{name}.db", [*added, *options], harness.BINARY)

    def start(self):
        try:
            super().start()
        finally:
            self.logs.append(self.log)

    def stop(self, with_signal=signal.SIGTERM):
        if with_signal != signal.SIGKILL:
            self.resume()
        self.paused = False
        super().stop(with_signal)

    def restart_with_timeout(self, timeout):
        self.options[self.options.index("--cluster-timeout") + 1] = timeout
        self.restart()
        self.wait_for_status()

    def erase(self):
        """Deletes the file of a node that is stopped."""
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.file}{suffix}").unlink(missing_ok=True)

    def health(self):
        """What /healthz says; {} from a node that is not running or does not answer."""
        return glance(self.http_port, "/healthz") if self.running else {}

    def wait_for_status(self, status="ok"):
        """Or "stale", or "joining"."""
        self.wait_until(lambda: self.health().get("status") == status, f"the status {status}")

    def wait_until(self, condition, what):
        try:
            return harness.wait_until(condition, f"{what} of {self.name}")
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.describe()}") from None

    def describe(self):
        return f"--- {self.name}: {self.health()}\n{self.stderr[-3000:] if self.logs else ''}"


class Cluster(list):
    """The nodes. `options` go to each. A `timeout` of None is the product's own; `login` is "USER:PASSWORD@"."""

    def __init__(self, test, nats, options=(), relayed=False, timeout=TIMEOUT, name=None, login=""):
        super().__init__()
        self.test, self.nats, self.options, self.relayed = test, nats, options, relayed
        self.timeout, self.name, self.login = timeout, name or next(NAMES), login

    def add(self, *options, file=None, start=True, wait=True):
        """A new node, by default running and fresh."""
        node = Node(self, f"n{len(self) + 1}", [*self.options, *options], file, self.relayed)
        self.append(node)
        if start:
            node.start()
        if start and wait:
            node.wait_for_status()
        return node

    @property
    def addresses(self):
        """For --server."""
        return ",".join(node.address for node in self)

    def running(self):
        return [node for node in self if node.running]

    def find_writer(self, other_than=None):
        """The fresh writer of the latest epoch, or None."""
        healths = [(node.health(), node) for node in self if node is not other_than]
        writers = {health["epoch"]: node for health, node in healths
                   if (health.get("status"), health.get("role")) == ("ok", "writer")}
        return writers[max(writers)] if writers else None

    def writer(self, other_than=None):
        """Waits until there is one."""
        return self.wait_until(lambda: self.find_writer(other_than), "a writer")

    def followers(self):
        writer = self.writer()
        return [node for node in self.running() if node is not writer]

    def wait_until(self, condition, what, patience_s=None):
        """As harness.wait_until, but a failure shows the nodes' logs."""
        try:
            return harness.wait_until(condition, what, patience_s)
        except AssertionError as error:
            raise AssertionError("\n".join([str(error), *(node.describe() for node in self)])) from None

    def wait_until_agreed(self, patience_s=None):
        """Until the running nodes are fresh, in one epoch, with one writer, which this returns."""
        def agreed():
            healths = {node: node.health() for node in self.running()}
            writers = [node for node, health in healths.items() if health.get("role") == "writer"]
            views = {(health.get("status"), health.get("epoch")) for health in healths.values()}
            return len(writers) == 1 and views == {("ok", healths[writers[0]]["epoch"])} and writers[0]
        return self.wait_until(agreed, "the nodes to agree", patience_s)

    def assert_same_files(self, ignoring=()):
        """Waits until the running nodes' files have one schema and the same rows, but for the tables to ignore."""
        found = []

        def same():
            found[:] = differences({node.name: read_file(node.file, ignoring) for node in self.running()})
            return not found
        try:
            harness.wait_until(same)
        except AssertionError:
            raise AssertionError("the files differ:\n" + "\n".join(found)) from None


def read_file(path, ignoring=()):
    """Each table's rows with their rowids, in a form in which 1 and 1.0 differ. The schema is one of the tables."""
    with contextlib.closing(sqlite3.connect(path.as_uri() + "?mode=ro", uri=True)) as database:
        database.text_factory = lambda data: data.decode(errors="surrogateescape")
        database.execute("BEGIN")
        queries = {"sqlite_schema": "SELECT type, name, tbl_name, sql FROM sqlite_schema WHERE name != 'sqlite_stat4'",
                   "pragmas": "SELECT * FROM pragma_user_version, pragma_application_id"}
        for name, without_rowid in database.execute("SELECT name, wr FROM pragma_table_list WHERE schema = 'main' AND "
                                                    "type IN ('table', 'shadow') AND "
                                                    "name NOT IN ('sqlite_schema', 'sqlite_stat4')"):
            rowid = "" if without_rowid or name.startswith("sqlite_") else "_rowid_, "
            quoted = name.replace('"', '""')
            queries[name] = f'SELECT {rowid}* FROM "{quoted}"'
        return {name: set(map(repr, database.execute(sql))) for name, sql in queries.items() if name not in ignoring}


def differences(files):
    """Lines that say how the files differ from the first. `files` maps a name to what read_file gave."""
    (first, expected), *others = files.items()
    lines = []
    for name, tables in others:
        for table in sorted({*expected, *tables}):
            ours, theirs = expected.get(table, {"(no table)"}), tables.get(table, {"(no table)"})
            lines += [f"{table}: only {owner} has {len(rows)} rows, such as {min(rows)[:300]}"
                      for owner, rows in ((first, ours - theirs), (name, theirs - ours)) if rows]
    return lines


class ClusterTest(harness.SystemTest):
    shared_nats = None

    @property
    def nats(self):
        """The server that the class's tests share."""
        cls = type(self)
        if cls.shared_nats is None:
            owner = harness.SystemTest()
            owner.setUp()
            cls.addClassCleanup(owner.doCleanups)
            cls.addClassCleanup(setattr, cls, "shared_nats", None)
            cls.shared_nats = NatsServers(owner)
        return cls.shared_nats

    def start_cluster(self, count, *options, nats=None, **settings):
        """That many fresh nodes, of which the first has founded the cluster. `settings` are those of Cluster."""
        nodes = Cluster(self, nats or self.nats, options, **settings)
        for _ in range(count):
            nodes.add()
        return nodes
