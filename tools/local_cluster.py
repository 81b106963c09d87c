"""Runs three NATS servers and three nodes on loopback, with the demo on them.   usage: local_cluster.py WEIR"""

import contextlib
import http.client
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

HOST = "127.0.0.1"
SIZE = 3
START_S = 60
RESTART_S = 10
LOOK_S = 0.25
STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


def say(text: str) -> None:
    print(text, flush=True)


def announce(text: str) -> None:
    say(f"{time.strftime('%H:%M:%S')} {text}")


class Program:
    def __init__(self, name: str, folder: Path, *command: object) -> None:
        self.name, self.command, self.log = name, [str(word) for word in command], folder / f"{name}.log"
        self.start()

    def start(self) -> None:
        """Out of Ctrl-C's reach, since it is for this script to end it; but it never outlives the script."""
        self.ended_at: float | None = None
        with self.log.open("a") as log:
            self.process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *self.command], stdin=subprocess.DEVNULL,
                                            stdout=log, stderr=log, start_new_session=True)

    def check(self) -> None:
        if self.process.poll() is not None:
            sys.exit(f"error: {self.name} has ended:\n{self.log.read_text(errors='replace')[-2000:]}")

    def revive(self) -> None:
        if self.ended_at is None and self.process.poll() is not None:
            self.ended_at = time.monotonic()
            announce(f"{self.name} has ended, and starts again in {RESTART_S} s")
        elif self.ended_at is not None and time.monotonic() > self.ended_at + RESTART_S:
            self.start()
            announce(f"{self.name} has started again, with pid {self.process.pid}")

    def end(self) -> None:
        self.process.kill()
        self.process.wait()


class Node(Program):
    def __init__(self, name: str, folder: Path, weir: str, cluster: str, ports: Sequence[int]) -> None:
        self.client_port, self.data_port, self.http_port = ports
        self.address = f"{HOST}:{self.client_port}"
        super().__init__(name, folder, weir, "serve", folder / f"{name}.db", "--cluster", cluster, "--node-name", name,
                         "--port", self.client_port, "--data-port", self.data_port, "--http-port", self.http_port)

    def role(self) -> str:
        """Or else why it has none."""
        with contextlib.closing(http.client.HTTPConnection(HOST, self.http_port, timeout=1)) as connection:
            try:
                connection.request("GET", "/healthz")
                health = json.load(connection.getresponse())
            except (OSError, ValueError, http.client.HTTPException):
                return "silent"
        return str(health["role"] if health["status"] == "ok" else health["status"])


class Cluster:
    def __init__(self, weir: str, resources: contextlib.ExitStack) -> None:
        self.weir, self.resources = weir, resources
        self.folder = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="weir-cluster-")))
        self.nats_ports = self.reserve_ports(SIZE)
        self.programs: list[Program] = []
        self.nodes: list[Node] = []
        resources.callback(self.end)

    def end(self) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        for program in reversed(self.programs):
            program.end()

    def reserve_ports(self, count: int) -> list[int]:
        """Free ports that the system then gives to nobody else, so that a restart finds them free too."""
        sockets = [self.resources.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            each.bind((HOST, 0))
        return [each.getsockname()[1] for each in sockets]

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + START_S
        while not condition():
            for program in self.programs:
                program.check()
            if time.monotonic() > deadline:
                sys.exit(f"error: no sign of {what} after {START_S} s:\n{self.programs[-1].log.read_text()[-2000:]}")
            time.sleep(LOOK_S)

    def start_nats(self) -> None:
        program = shutil.which("nats-server") or "/usr/sbin/nats-server"
        routes = [f"nats://{HOST}:{port}" for port in self.reserve_ports(SIZE)]
        for number, (port, route) in enumerate(zip(self.nats_ports, routes), 1):
            name = f"nats{number}"
            self.programs.append(Program(
                name, self.folder, program, "--name", name, "--addr", HOST, "--port", port, "--jetstream",
                "--store_dir", self.folder / name, "--cluster_name", "demo", "--cluster", route,
                "--routes", ",".join(other for other in routes if other != route)))

    def start_nodes(self) -> None:
        cluster = f"nats://{','.join(f'{HOST}:{port}' for port in self.nats_ports)}/demo"
        for number in range(1, SIZE + 1):
            self.nodes.append(Node(f"node{number}", self.folder, self.weir, cluster, self.reserve_ports(3)))
            self.programs.append(self.nodes[-1])
        self.wait_until(lambda: sorted(node.role() for node in self.nodes) == ["follower"] * (SIZE - 1) + ["writer"],
                        "a writer and its followers")

    @property
    def servers(self) -> str:
        return ",".join(node.address for node in self.nodes)

    def start_demo(self) -> Program:
        demo = Program("demo", self.folder, self.weir, "demo", "--server", self.servers)
        self.programs.append(demo)
        self.wait_until(lambda: "history is stored" in demo.log.read_text(), "the simulated history")
        return demo

    def describe(self, roles: dict[Node, str]) -> None:
        say(f"\n{'':8}{'role':10}{'pid':9}{'client':17}{'data':17}console")
        for node, role in roles.items():
            say(f"{node.name:8}{role:10}{node.process.pid:<9}{node.address:17}{f'{HOST}:{node.data_port}':17}"
                f"http://{HOST}:{node.http_port}/")
        for server, port in zip(self.programs, self.nats_ports):
            say(f"{server.name:18}{server.process.pid:<9}{HOST}:{port}")
        writer = max(self.nodes, key=lambda node: roles[node] == "writer")
        weir = shlex.quote(self.weir)
        say(f"""
Simulated ticks are flowing, and each console has their dashboard. Files and logs are in {self.folder}.
In another terminal, try:

  export WEIR_SERVER={self.servers}
  {weir} sql "SELECT name, role, state, lag FROM weir_nodes"
  {weir} watch "SELECT symbol, count(*), max(ts) FROM ticks GROUP BY symbol"
  kill -9 {writer.process.pid}    # the writer. The ticks go on after a few seconds, and none is lost

A node or a NATS server that ends is started again after {RESTART_S} s. Ctrl-C ends everything and removes the files.
""")

    def supervise(self, demo: Program) -> None:
        roles = {node: node.role() for node in self.nodes}
        self.describe(roles)
        while True:
            time.sleep(LOOK_S)
            demo.check()
            for program in self.programs:
                program.revive()
            for node in self.nodes:
                if (role := node.role()) != roles[node] and node.process.poll() is None:
                    article = {"writer": "the ", "follower": "a "}.get(role, "")
                    announce(f"{node.name} (pid {node.process.pid}) is {article}{role}")
                roles[node] = role


def main(arguments: Sequence[str]) -> None:
    if len(arguments) != 1:
        print("usage: ./run cluster, with nothing after it", file=sys.stderr)
        sys.exit(2)
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))
    for name in ("WEIR_TOKEN", "WEIR_CA"):  # they are for some other server
        os.environ.pop(name, None)
    with contextlib.ExitStack() as resources:
        cluster = Cluster(arguments[0], resources)
        say(f"Starting {SIZE} NATS servers and {SIZE} nodes on free ports...")
        cluster.start_nats()
        cluster.start_nodes()
        cluster.supervise(cluster.start_demo())


if __name__ == "__main__":
    main(sys.argv[1:])
