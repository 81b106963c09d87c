"""Plays a release's recorded exchanges to a server, whose replies must hold all that the recorded ones did.

    @ KIND [NAME]   turns to a connection, and opens it the first time. The kinds are those of CONNECTIONS
    > REQUEST       is sent. <<NAME>> in it stands for that member of the latest reply that had one
    < REPLY         must come. A "<" alone is filled in by `record`
"""

import json
import re

import websocket
from google.protobuf import descriptor_pool, message_factory, text_format

import harness
import public_names

# Members that differ from run to run, or are wording. Only their types must stay.
FREE = set("""message hint seq token invitation id version server_version client_port data_port http_port created
              expires bytes state_bytes rows_per_second lag lag_rows total_size last_error last_error_at sql
              position watermark rows_in rows_out late_rows""".split())


class Frames:
    """A protobuf port, read with the release's own weir.proto. A frame is written as its bytes in hex, then as text."""

    def __init__(self, server, port, release):
        self.socket = server.connect(port)
        self.input = server.test.enterContext(self.socket.makefile("rb"))
        pool = descriptor_pool.DescriptorPool()
        for file in public_names.describe_protos(release):
            pool.Add(file)
        factory = message_factory.MessageFactory(pool)
        self.Request, self.Reply = (factory.GetPrototype(pool.FindMessageTypeByName(f"weir.wire.{name}"))
                                    for name in ("Request", "Reply"))

    def send(self, line):
        digits, _, text = line.partition("#")
        if not digits:
            body = text_format.Parse(text, self.Request()).SerializeToString()
            line = f"{len(body):08x}{body.hex()} #{text}"
        self.socket.sendall(bytes.fromhex(line.partition("#")[0]))
        return line

    def receive(self):
        header = self.input.read(4)
        assert header, "the server closed the connection"
        body = self.input.read(int.from_bytes(header, "big"))
        reply = self.Reply.FromString(body)
        if reply.HasField("chunk"):  # a backup is too long to record, and its pages are free to change
            reply.chunk.data = reply.chunk.data[:16]
            while reply.chunk.more:
                reply.chunk.more = self.read(self.receive())["chunk"]["more"]
            body = reply.SerializeToString()
        return f"{len(body):08x}{body.hex()} # {text_format.MessageToString(reply, as_one_line=True)}"

    def read(self, line):
        reply = self.Reply.FromString(bytes.fromhex(line.partition("#")[0])[4:])
        return {**plain(reply), "event": reply.WhichOneof("body")}


def plain(value):
    """A message as a dict, defaults included."""
    if isinstance(value, (int, float, str, bytes)):
        return value
    if not hasattr(value, "DESCRIPTOR"):
        return [plain(item) for item in value]
    return {field.name: plain(getattr(value, field.name)) for field in value.DESCRIPTOR.fields
            if not field.containing_oneof or value.HasField(field.name)}


class Http:
    """A request is `METHOD PATH | HEADER: VALUE | ... | BODY`, and a reply `STATUS TYPE JSON`."""

    def __init__(self, server):
        self.connection = server.http_connection()
        server.test.addCleanup(self.connection.close)

    def send(self, line):
        start, *rest = line.split(" | ")
        headers = dict(part.split(": ", 1) for part in rest if re.match(r"[\w-]+: ", part))
        body = rest[-1].replace("\\n", "\n").encode() if len(rest) > len(headers) else None
        self.connection.request(*start.split(), body, headers)

    def receive(self):
        response = self.connection.getresponse()
        kind, body = response.headers.get("Content-Type", "-").partition(";")[0], response.read()
        return f"{response.status} {kind} {body.decode().strip() if kind == 'application/json' else '{}'}"

    def read(self, line):
        status, kind, body = line.split(" ", 2)
        return {"status": status, "type": kind, "body": json.loads(body)}


class Json:
    read = staticmethod(json.loads)


class Events(Json, Http):
    """One request for server-sent events. Each is written as its data, with its name and id as two more members."""

    def send(self, line):
        super().send(line)
        self.watch = harness.Watch(self.connection)

    def receive(self):
        name, data = self.watch.next_event()
        return json.dumps({"event": name, "token": self.watch.token, **data})


class Socket(Json):
    def __init__(self, server):
        self.socket = websocket.create_connection(f"ws://{harness.HOST}:{server.http_port}/v1/ws", harness.PATIENCE_S)
        server.test.addCleanup(self.socket.shutdown)

    def send(self, line):
        self.socket.send(line)

    def receive(self):
        return self.socket.recv().strip()


class Lines(Json):
    """Plain lines on the data port. They go at the first reply, which is a list of all that the server answers."""

    def __init__(self, server):
        self.server, self.lines = server, []

    def send(self, line):
        self.lines.append(line)

    def receive(self):
        return '{"answers": [%s]}' % ",".join(self.server.send_lines(*self.lines).splitlines())


CONNECTIONS = {"client": lambda server, release: Frames(server, server.client_port, release),
               "data": lambda server, release: Frames(server, server.data_port, release),
               "http": lambda server, release: Http(server), "events": lambda server, release: Events(server),
               "socket": lambda server, release: Socket(server), "lines": lambda server, release: Lines(server)}


def differences(recorded, actual, row_ids, path=""):
    """Members may be added. `row_ids` learns which of the actual ids stands for each recorded one."""
    if re.search(r"(changes\[]\.(id|after)|push\.(ids|after)\[])$", path) and recorded and actual:
        same = row_ids.setdefault(recorded, actual) == actual and type(recorded) is type(actual)
    elif isinstance(recorded, dict) and isinstance(actual, dict):
        return [difference for name, value in recorded.items() for difference in (
            differences(value, actual[name], row_ids, f"{path}.{name}") if name in actual else [f"no {path}.{name}"])]
    elif isinstance(recorded, list) and isinstance(actual, list) and len(recorded) == len(actual):
        return [difference for pair in zip(recorded, actual) for difference in differences(*pair, row_ids, f"{path}[]")]
    elif path.rpartition(".")[2] in FREE:
        same = type(recorded) is type(actual) or None in (recorded, actual)
    else:
        same = type(recorded) is type(actual) and recorded == actual
    return [] if same else [f"{path} is {actual!r}, and was {recorded!r}"]


class Party:
    """One connection. Replies to different requests may come in any order, and progress at any time."""

    def __init__(self, connection):
        self.connection, self.unread, self.row_ids = connection, [], {}

    def expect(self, line):
        recorded = self.connection.read(line)
        while True:
            for reply in self.unread:
                if reply.get("id") == recorded.get("id") and (
                        reply.get("event") not in ("progress", "heartbeat") or reply["event"] == recorded["event"]):
                    self.unread.remove(reply)
                    found = differences(recorded, reply, self.row_ids.setdefault(recorded.get("id"), {}))
                    assert not found, "; ".join(found)
                    return reply
            self.unread.append(self.connection.read(self.connection.receive()))


def play(server, release, lines, may_record=False):
    """Returns the lines, with what was missing filled in."""
    parties, members, played = {}, {}, []
    for number, line in enumerate(lines, 1):
        mark, rest = line[:1], line[2:]
        try:
            if mark == "@":
                party = parties[rest] = parties.get(rest) or Party(CONNECTIONS[rest.split()[0]](server, release))
            elif mark == ">":
                sent = party.connection.send(re.sub(r"<<(\w+)>>", lambda name: members[name[1]], rest))
                line = f"> {sent or rest}"
            elif mark == "<":
                if may_record and not rest:
                    line = f"< {party.connection.receive()}"
                reply = party.expect(rest) if rest else party.connection.read(line[2:])
                members.update(body if isinstance(body := reply.get("body"), dict) else reply)
        except (AssertionError, OSError) as error:
            raise AssertionError(f"line {number}: {error}\n{line[:1000]}") from None
        played.append(line)
    return played


def record(server, file):
    """Fills in a new recording: each reply that is a "<" alone, and the bytes of each frame that has only its text."""
    file.write_text("\n".join(play(server, file.parent, file.read_text().splitlines(), may_record=True)) + "\n")
