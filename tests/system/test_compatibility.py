"""What programs of each release in tests/fixtures rely on must still hold. test_format.py does the same for files."""

import base64
import json
import re

import cluster
import harness
import public_names
import recording
from test_format import FIXTURES, load_fixture

RELEASES = sorted(FIXTURES.glob("release-*"))
LENT = {"weir_server_info", "weir_chunk", "weir_push", "weir_change", "weir_receipt"}  # which may grow


def declarations_to_hold(header):
    """C that compiles after another weir.h only if that one has the same constants, layouts and functions."""
    header = re.sub(r"(?s)/\*.*?\*/", "", header)
    for name, value in re.findall(r"\b(WEIR_(?!VERSION)\w+) (?:= )?\(?(-?\d+)", header):
        yield f'_Static_assert({name} == {value}, "the value of {name}");'
    for name, body in re.findall(r"(?ms)^struct (\w+) (\{$.*?^\});", header):
        yield f"struct old_{name} {body};"
        yield (f'_Static_assert(sizeof(struct {name}) {">=" if name in LENT else "=="} sizeof(struct old_{name}),'
               f' "the size of {name}");')
        for member in re.findall(r"(\w+)(?:\[\d+])?[,;]", re.sub(r"\(\*(\w+)\)\(.*\)", r"\1", body)):
            new, old = f"((struct {name} *)0)->{member}", f"((struct old_{name} *)0)->{member}"
            if member != "reserved":
                yield (f"_Static_assert(offsetof(struct {name}, {member}) == offsetof(struct old_{name}, {member}) &&"
                       f' __builtin_types_compatible_p(typeof({new}), typeof({old})), "{name}.{member}");')
    for name in re.findall(r"(?m)^(?!typedef)\w[^(\n]*\b(weir_\w+)\(", header):
        yield f"typedef typeof({name}) is_declared_{name};"
    yield from re.findall(r"(?m)^(?!static)\w[^(\n{]*\bweir_\w+\([^;{]*;", header)


class Releases(harness.SystemTest):
    def setUp(self):
        super().setUp()
        self.assertTrue(RELEASES)

    def compile_with_todays_header(self, source):
        self.weir("-fsyntax-only", "-Werror", "-xc", "-I", harness.ROOT / "client", "-", program="cc", input=source)

    def test_their_programs_run_with_todays_library(self):
        for release in RELEASES:
            program = harness.BINARY.parent / "tests" / release.name.replace("release-", "client_of_")
            server = self.start_server(file=f"{release.name}.db")
            self.assertEqual(self.weir(server.address, program=program).stdout, "passed\n")
            called = set(re.findall(r"weir_\S+", self.weir("-D", "--undefined-only", program, program="nm").stdout))
            self.assertEqual(called, set(re.findall(r"(?m)^symbol (.*)", (release / "names.txt").read_text())))

    def test_their_programs_build_with_todays_header(self):
        for release in RELEASES:
            self.compile_with_todays_header((release / "client.c").read_text())

    def test_todays_header_keeps_their_constants_layouts_and_functions(self):
        for release in RELEASES:
            held = declarations_to_hold((release / "weir.h").read_text())
            self.compile_with_todays_header("\n".join(["#include <weir.h>", *held]))

    def test_no_name_has_gone_or_changed(self):
        today = public_names.list_names(self.start_server())
        for release in RELEASES:
            self.assertEqual(sorted(set((release / "names.txt").read_text().splitlines()) - today), [])

    def play(self, name):
        for release in RELEASES:
            server = self.start_server(file=f"{release.name}.db")
            recording.play(server, release, (release / name).read_text().splitlines())

    def test_their_frames_are_answered_as_they_were(self):
        self.play("frames.txt")

    def test_their_http_and_lines_are_answered_as_they_were(self):
        self.play("http.txt")


class Logs(cluster.ClusterTest):
    def follow(self, release, has_file):
        log = json.loads((release / "log.json").read_text())
        nats = cluster.NatsServers(self)
        client = nats[0].client()
        client.add_stream(log["stream"], log["subject"])
        for entry in map(base64.b64decode, log["entries"]):
            client.socket.sendall(f"PUB {log['subject']} _INBOX.test {len(entry)}\r\n".encode() + entry + b"\r\n")
            self.assertNotIn(b"error", client.next_message()[2])
        if has_file:
            load_fixture(self.folder / f"{release.name}.db", release / "node.sql")
            client.api(f"STREAM.PURGE.{log['stream']}", seq=3)  # so that no node can start from nothing
        nodes = cluster.Cluster(self, nats, name=log["cluster"])
        nodes.add(file=f"{release.name}.db")
        for sql, rows in log["answers"].items():
            # Only some builds of SQLite make that table.
            self.assert_rows([row for row in nodes.writer().rows(sql) if row != ["sqlite_stat4"]], rows)

    def test_a_new_node_makes_its_file_from_their_logs(self):
        for release in RELEASES:
            self.follow(release, has_file=False)

    def test_their_nodes_files_go_on_from_their_places(self):
        for release in RELEASES:
            self.follow(release, has_file=True)
