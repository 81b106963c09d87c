"""A client of the protobuf ports that knows nothing but weir.proto."""

import collections
import importlib
import itertools
import subprocess
import sys
import tempfile

import harness


def compile_proto():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["protoc", f"--python_out={folder}", "weir.proto"], cwd=harness.ROOT / "protocol", check=True)
        sys.path.append(folder)
        return importlib.import_module("weir_pb2")


pb = compile_proto()
Time = collections.namedtuple("Time", "ns")
ABSENT = Ellipsis
KINDS = [type(None), int, float, str, bytes, Time, type(ABSENT)]
ENDLESS = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT count(*) FROM c"


def pack(*rows):
    values = [value for row in rows for value in row]
    texts = [value.encode() if type(value) is str else value for value in values if type(value) in (str, bytes)]
    return pb.Rows(column_count=len(rows[0]) if rows else 0,
                   kinds=bytes(KINDS.index(type(value)) for value in values),
                   integers=[getattr(value, "ns", value) for value in values if type(value) in (int, Time)],
                   reals=[value for value in values if type(value) is float],
                   sizes=map(len, texts), data=b"".join(texts))


def unpack(rows):
    data = rows.data
    blobs = (data[start:end] for start, end in itertools.pairwise(itertools.accumulate(rows.sizes, initial=0)))
    lists = [itertools.repeat(None), iter(rows.integers), iter(rows.reals), map(bytes.decode, blobs), blobs]
    values = [next(lists[kind]) for kind in rows.kinds]
    return [values[at:at + rows.column_count] for at in range(0, len(values), rows.column_count or 1)]


def statement(text, *parameters, names=()):
    return pb.Sql(text=text.encode(), parameters=pack(parameters), parameter_names=names)


def frame(message):
    body = message if isinstance(message, bytes) else message.SerializeToString()
    return len(body).to_bytes(4, "big") + body


HELLO = frame(pb.Request(id=1, hello=pb.Hello(protocol_version=1)))


class Connection:
    def __init__(self, server, port=None, hello=True):
        self.socket = server.connect(port or server.client_port)
        self.input = server.test.enterContext(self.socket.makefile("rb"))
        self.ids = itertools.count(2)
        self.unread = collections.defaultdict(collections.deque)
        if hello:
            self.socket.sendall(HELLO)
            self.welcome = self.expect(1, "welcome")

    def send(self, **fields):
        """Returns the request's id."""
        request = pb.Request(id=next(self.ids), **fields)
        self.socket.sendall(frame(request))
        return request.id

    def receive(self):
        """The next reply, or None once the server has closed the connection."""
        try:
            header = self.input.read(4)
        except ConnectionResetError:
            return None
        return pb.Reply.FromString(self.input.read(int.from_bytes(header, "big"))) if header else None

    def reply(self, request_id):
        """The next reply to this request, apart from Progress. Those to others are kept in `unread`."""
        while not self.unread[request_id]:
            reply = self.receive()
            assert reply is not None, f"the connection closed; errors about it: {list(self.unread[0])}"
            if not reply.HasField("progress"):
                self.unread[reply.id].append(reply)
        return self.unread[request_id].popleft()

    def expect(self, request_id, kind):
        reply = self.reply(request_id)
        assert reply.WhichOneof("body") == kind, f"expected {kind}, got {str(reply)[:1000]}"
        return getattr(reply, kind)

    def call(self, kind, **fields):
        """Sends a request, and returns its reply, which must be of this kind."""
        return self.expect(self.send(**fields), kind)

    def rows(self, request_id):
        """The rows of every piece of a result."""
        rows = []
        while True:
            piece = self.expect(request_id, "result")
            rows += unpack(piece.rows)
            if not piece.more:
                return rows

    def sql(self, text, *parameters, names=()):
        return self.rows(self.send(sql=statement(text, *parameters, names=names)))

    def define(self, into, remove=False, unreadable=False, **fields):
        """Returns the definition's id."""
        columns = [pb.Column(name=name, type=type_name) for name, type_name in fields.items()]
        definition = self.send(define=pb.Define(into=into, fields=columns, remove=remove, unreadable=unreadable))
        self.expect(definition, "done")
        return definition

    def send_rows(self, definition, *rows):
        return self.send(append=pb.Append(definition=definition, rows=pack(*rows)))

    def append(self, definition, *rows):
        return self.expect(self.send_rows(definition, *rows), "receipt")

    def close(self):
        self.input.close()
        self.socket.close()


class Collection(harness.Copy):
    """An open collection whose snapshot is applied."""

    def __init__(self, connection, sql, *parameters, **options):
        super().__init__()
        self.connection = connection
        self.id = connection.send(open=pb.Open(query=statement(sql, *parameters), **options))
        self.next_push()

    def next_push(self):
        changes = []
        while True:
            piece = self.connection.expect(self.id, "push")
            if piece.reset:
                self.reset([column.name for column in piece.columns], piece.ordered)
            changes += self._apply_piece(piece)
            if not piece.more:
                self.seq, self.token = piece.seq, piece.token
                return changes

    def _apply_piece(self, piece):
        rows, places = iter(unpack(piece.rows)), iter(piece.after)
        for operation, row_id in zip(piece.operations, piece.ids, strict=True):
            change = {"op": {1: "insert", 2: "update", 3: "delete"}[operation], "id": str(row_id)}
            if change["op"] != "delete":
                change["row"] = next(rows)
                if self.ordered:
                    change["after"] = str(after) if (after := next(places)) else None
            self.apply(change)
            yield change
        assert not list(rows) and not list(places), "a push has more rows or places than changes"
