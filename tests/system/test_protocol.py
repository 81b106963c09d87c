"""The protobuf protocol, as weir.proto describes it to the author of a client."""

import socket

import harness
import wire
from wire import pack, pb, statement

QUOTES = "CREATE TABLE quotes (symbol TEXT PRIMARY KEY, price DOUBLE, size LONG)"


def where(*conditions):
    columns, comparisons, values = zip(*conditions)
    return pb.Filter(columns=columns, comparisons=comparisons, values=pack(values))


class ClientPort(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.client = wire.Connection(self.server)
        self.client.sql(QUOTES)

    def insert(self, *rows, reply="result"):
        return self.client.call(reply, insert=pb.Insert(table="quotes", columns=["SYMBOL", "price"], rows=pack(*rows)))

    def retrieve(self, **fields):
        return self.client.rows(self.client.send(retrieve=pb.Retrieve(table="quotes", **fields)))

    def test_the_welcome_names_the_ports(self):
        welcome = self.client.welcome
        self.assertEqual((welcome.protocol_version, welcome.client_port, welcome.data_port, welcome.http_port),
                         (1, self.server.client_port, self.server.data_port, self.server.http_port))

    def test_values_and_parameters(self):
        values = [None, -2**63, 0.1, "é\0x", b"\0\xff", "", b""]
        self.assert_rows(self.client.sql("SELECT ?, ?, ?, ?, ?, ?, ?", *values), [values])
        self.assertEqual(self.client.sql("SELECT ?", wire.Time(1_500_000_000)), [["1970-01-01 00:00:01.5"]])
        self.assertEqual(self.client.sql("SELECT :a, @b", 2, 1, names=["@b", "a"]), [[1, 2]])

    def test_columns_carry_their_declared_types(self):
        self.client.sql("CREATE STREAM s (ts TIMESTAMP, a STRING, b INT, c BOOL, d JSON, e INT[])")
        result = self.client.call("result", sql=statement("SELECT *, 1 AS one FROM s"))
        self.assertEqual([f"{column.name} {pb.Type.Name(column.type)}" for column in result.columns],
                         ["ts TIMESTAMP", "a TEXT", "b INT", "c BOOL", "d JSON", "e SAMPLES", "one ANY"])

    def test_a_large_result_comes_in_pieces(self):
        request = self.client.send(sql=statement(f"SELECT n, zeroblob(1 << 20) FROM {harness.numbers(70)}"))
        self.assertEqual([(n, len(blob)) for n, blob in self.client.rows(request)],
                         [(n, 1 << 20) for n in range(1, 71)])

    def test_typed_requests(self):
        self.assertEqual(self.insert(["A", 1.0], ["B", 2], ["C", 3.0], ["D", None]).changes, 4)
        self.assertEqual(self.insert(["E", 5.0], ["A", 1.0], reply="error").code, pb.Error.CONSTRAINT)
        update = pb.Update(table="quotes", columns=["size"], values=pack([7]),
                           filter=where(("price", "GREATER", 1), ("price", "LESS", 3)))
        self.assertEqual(self.client.call("result", update=update).changes, 1)
        remove = pb.Remove(table="quotes", filter=where(("price", "EQUAL", None)))
        self.assertEqual(self.client.call("result", remove=remove).changes, 1)
        self.assert_rows(self.retrieve(order_by="price", descending=True, limit=2), [["C", 3.0, None], ["B", 2.0, 7]])

    def test_each_comparison(self):
        self.insert(["A", 1], ["B", 2], ["C", 3], ["D", None])
        for comparison, expected in [("EQUAL", "B"), ("NOT_EQUAL", "ACD"), ("LESS", "A"), ("LESS_OR_EQUAL", "AB"),
                                     ("GREATER", "C"), ("GREATER_OR_EQUAL", "BC")]:
            with self.subTest(comparison):
                rows = self.retrieve(columns=["symbol"], order_by="symbol", filter=where(("price", comparison, 2)))
                self.assertEqual(rows, [[symbol] for symbol in expected])

    def test_a_bad_request_gets_an_error_and_the_connection_lives(self):
        self.insert(["A", 1.0])
        for name, code, request in [
            ("syntax", "SYNTAX", {"sql": statement("SELEC")}),
            ("long SQL", "LIMIT", {"sql": statement("SELECT 1" + " " * (1 << 20))}),
            ("a NUL in SQL", "SYNTAX", {"sql": statement("DELETE FROM quotes\0 WHERE 0")}),
            ("two rows of parameters", "INVALID", {"sql": pb.Sql(text=b"SELECT ?", parameters=pack([1], [2]))}),
            ("too few names", "INVALID", {"sql": statement("SELECT :a, :b", 1, 2, names=["a"])}),
            ("bad lists", "INVALID", {"sql": pb.Sql(text=b"SELECT ?", parameters={"column_count": 1, "kinds": b"\1"})}),
            ("a narrow row", "INVALID", {"insert": pb.Insert(table="quotes", columns=["a", "b"], rows=pack([1]))}),
            ("no values", "INVALID", {"update": pb.Update(table="quotes", columns=["price"])}),
            ("no table", "NOT_FOUND", {"remove": pb.Remove(table='quotes" --')}),
            ("no column", "INVALID", {"remove": pb.Remove(table="quotes", filter=where(("x", "NOT_EQUAL", 1)))}),
            ("half a filter", "INVALID", {"remove": pb.Remove(table="quotes", filter={"columns": ["price"]})}),
            ("no such comparison", "INVALID", {"remove": pb.Remove(table="quotes", filter=where(("price", 9, 1)))}),
            ("no query", "INVALID", {"open": pb.Open()}),
            ("a write as a collection", "INVALID", {"open": pb.Open(query=statement("DELETE FROM quotes"))}),
            ("the other port's", "INVALID", {"define": pb.Define(into="quotes")}),
            ("no body", "INVALID", {}),
        ]:
            with self.subTest(name):
                error = self.client.call("error", **request)
                self.assertEqual(pb.Error.Code.Name(error.code), code, error.message)
        self.assertEqual(self.retrieve(), [["A", 1.0, None]])

    def test_pipelined_requests_take_effect_in_order(self):
        slow_count = f"SELECT (SELECT count(*) FROM {harness.numbers(50000)}) * 0 + count(*) FROM quotes"
        reads = []
        for n in range(60):
            self.client.send(sql=statement("INSERT INTO quotes (symbol) VALUES (?)", n))
            reads.append(self.client.send(sql=statement("SELECT count(*) FROM quotes" if n % 20 else slow_count)))
        self.assertEqual([self.client.rows(read) for read in reads], [[[n + 1]] for n in range(60)])

    def test_requests_may_be_cut_anywhere_and_followed_by_a_half_close(self):
        client = wire.Connection(self.server, hello=False)
        write = statement("INSERT INTO quotes (symbol) VALUES ('A') RETURNING symbol")
        for byte in wire.HELLO + wire.frame(pb.Request(id=2**64 - 1, sql=write)):
            client.socket.sendall(bytes([byte]))
        client.socket.shutdown(socket.SHUT_WR)
        self.assertEqual(client.rows(2**64 - 1), [["A"]])

    def test_cancel_and_timeout(self):
        for sql in [wire.ENDLESS, f"INSERT INTO quotes (symbol) VALUES ('A'); {wire.ENDLESS}"]:
            with self.subTest(sql):
                running = self.client.send(sql=statement(sql))
                self.assertEqual(self.server.value("SELECT 1"), 1)
                self.client.call("done", cancel=pb.Cancel(request=running))
                self.assertEqual(self.client.expect(running, "error").code, pb.Error.UNAVAILABLE)
                self.assertEqual(self.client.call("error", sql=statement(sql), timeout_ms=50).code, pb.Error.LIMIT)
        self.client.call("done", cancel=pb.Cancel(request=999))
        self.assertEqual(self.retrieve(), [])

    def test_collections_share_a_connection_until_closed(self):
        self.insert(["A", 2.0])
        ordered = wire.Collection(self.client, "SELECT symbol FROM quotes WHERE price > ? ORDER BY price", 0)
        total = wire.Collection(self.client, "SELECT sum(price) FROM quotes")
        seq = self.insert(["B", 1.0], ["C", 3.0]).seq
        ordered.wait_for([["B"], ["A"], ["C"]])
        total.wait_for([[6.0]])
        self.assertEqual((ordered.seq, total.seq), (seq, seq))
        for _ in range(2):
            self.client.call("done", close=pb.Close(collection=ordered.id))
        self.insert(["D", 4.0])
        total.wait_for([[10.0]])
        self.assertFalse(self.client.unread[ordered.id])

    def test_a_collection_can_be_closed_before_its_snapshot(self):
        collection = self.client.send(open=pb.Open(query=statement(wire.ENDLESS)))
        self.client.call("done", close=pb.Close(collection=collection))
        self.assertEqual(self.client.sql("SELECT 1"), [[1]])

    def test_an_unknown_token_gives_a_reset(self):
        self.insert(["A", 1.0])
        collection = wire.Collection(self.client, "SELECT symbol FROM quotes", resume="no token")
        self.assertEqual((collection.resets, collection.rows), (1, [["A"]]))

    def test_a_fault_in_the_connection_closes_it(self):
        select = statement("SELECT 1")
        for name, sent, code in [
            ("no hello", wire.frame(pb.Request(id=1, sql=select)), "INVALID"),
            ("no Request", wire.HELLO + wire.frame(b"\xff\xff\xff"), "INVALID"),
            ("the id 0", wire.HELLO + wire.frame(pb.Request(id=0, sql=select)), "INVALID"),
            ("an oversized frame", wire.HELLO + ((64 << 20) + 1).to_bytes(4, "big"), "LIMIT"),
        ]:
            for port in (self.server.client_port, self.server.data_port):
                with self.subTest(name, port=port):
                    client = wire.Connection(self.server, port, hello=False)
                    client.socket.sendall(sent)
                    self.assertEqual(pb.Error.Code.Name(client.expect(0, "error").code), code)
                    self.assertIsNone(client.receive())

    def test_a_later_client_is_told_the_version_to_speak(self):
        for port in (self.server.client_port, self.server.data_port):
            client = wire.Connection(self.server, port, hello=False)
            self.assertEqual(client.call("welcome", hello=pb.Hello(protocol_version=1000)).protocol_version, 1)

    def test_a_request_of_a_later_version_is_refused_alone(self):
        client = wire.Connection(self.server)
        client.socket.sendall(wire.frame(pb.Request(id=99).SerializeToString() + b"\xfa\x07\x00"))  # field 127, empty
        self.assertEqual(client.expect(99, "error").code, pb.Error.INVALID)
        self.assertEqual(client.sql("SELECT 1"), [[1]])

    def test_a_hello_without_a_version_is_refused(self):
        client = wire.Connection(self.server, hello=False)
        client.send(hello=pb.Hello(protocol_version=0))
        self.assertIn("version", client.receive().error.message)


class DataPort(harness.ServerTest):
    def setUp(self):
        super().setUp()
        self.producer = wire.Connection(self.server, self.server.data_port)

    def start_load(self, into, reply="done", **options):
        options = [pb.Load.Option(name=name, value=value) for name, value in options.items()]
        return self.producer.call(reply, load=pb.Load(into=into, options=options))

    def test_a_definition_makes_its_stream(self):
        ticks = self.producer.define("ticks", at="TIMESTAMP", code="TEXT", price="DOUBLE")
        receipt = self.producer.append(ticks, [wire.Time(1704187800_000000001), "007", 3], ["2024-01-03", None, 0.5])
        self.assertEqual((receipt.accepted, receipt.rejected), (2, 0))
        self.assert_rows(self.server.file_rows("SELECT * FROM ticks"),
                         [["2024-01-02 09:30:00.000000001", "007", 3.0], ["2024-01-03 00:00:00", None, 0.5]])

    def test_a_receipt_lists_bad_rows_and_ignored_fields(self):
        self.server.sql("CREATE STREAM s (n INT)")
        definition = self.producer.define("s", colour="TEXT", N="ANY")
        receipt = self.producer.append(definition, ["red", 1], *[["blue", "many"]] * 1200, ["red", 2])
        self.assertEqual((receipt.accepted, receipt.rejected, receipt.ignored), (2, 1200, ["colour"]))
        self.assertEqual([rejection.line for rejection in receipt.rejections], list(range(2, 1002)))
        self.assertEqual(self.server.value("SELECT count(*) FROM weir_dead_letters WHERE payload LIKE '%many%'"), 1200)

    def test_unreadable_records_are_dead_letters_of_any_target(self):
        self.server.sql(QUOTES + "; CREATE STREAM s (n INT)")
        for into in ("quotes", "s", "unknown"):
            definition = self.producer.define(into, unreadable=True, reason="TEXT", record="BLOB")
            receipt = self.producer.append(definition, ["torn", b"a,\xff"], ["empty", ""])
            self.assertEqual((receipt.accepted, [each.line for each in receipt.rejections]), (0, [1, 2]))
            self.assertEqual(self.server.rows("SELECT reason, payload FROM weir_dead_letters WHERE origin = ?", [into]),
                             [["the producer could not read it: torn", "a,?"],
                              ["the producer could not read it: empty", ""]])
        refusal = self.producer.expect(self.producer.send_rows(definition, ["torn", 1]), "error")
        self.assertIn("TEXT or BLOB", refusal.message)
        self.assertEqual(self.server.value("SELECT count(*) FROM weir_dead_letters"), 6)

    def test_upserts_and_deletes(self):
        self.server.sql(QUOTES)
        upsert = self.producer.define("quotes", symbol="TEXT", price="DOUBLE", size="LONG")
        remove = self.producer.define("quotes", remove=True, symbol="TEXT")
        self.producer.send_rows(upsert, ["A", 1.0, 1], ["B", 2.0, 2], ["A", wire.ABSENT, None])
        self.producer.append(remove, ["B"])
        self.assert_rows(self.server.rows("SELECT * FROM quotes"), [["A", 1.0, None]])

    def test_a_definition_follows_a_changed_stream(self):
        self.server.sql("CREATE STREAM s (a INT)")
        definition = self.producer.define("s", a="INT", b="INT")
        self.producer.append(definition, [1, 2])
        self.server.sql("DROP STREAM s; CREATE STREAM s (b INT, c TEXT, a INT)")
        self.producer.append(definition, [3, 4])
        self.assertEqual(self.server.rows("SELECT a, b FROM s"), [[3, 4]])

    def test_a_bad_request_gets_an_error_and_the_connection_lives(self):
        good = self.producer.define("s", n="INT")
        for name, request in [
            ("no such definition", {"append": pb.Append(definition=999, rows=pack([1]))}),
            ("a wide row", {"append": pb.Append(definition=good, rows=pack([1, 2]))}),
            ("bad lists", {"append": pb.Append(definition=good, rows={"column_count": 1, "kinds": b"\3"})}),
            ("no target", {"define": pb.Define(fields=[{"name": "n"}])}),
            ("no such type", {"define": pb.Define(into="s", fields=[{"name": "n", "type": 99}])}),
            ("a field twice", {"define": pb.Define(into="s", fields=[{"name": "n"}, {"name": "N"}])}),
            ("too many fields", {"define": pb.Define(into="s", fields=[{"name": f"c{n}"} for n in range(2001)])}),
            ("unreadable, with one field", {"define": pb.Define(into="s", fields=[{"name": "n"}], unreadable=True)}),
            ("no load", {"load_data": pb.LoadData(data=b"n\n1\n", last=True)}),
            ("the other port's", {"sql": statement("SELECT 1")}),
        ]:
            with self.subTest(name):
                self.assertTrue(self.producer.call("error", **request).message)
        self.assertEqual(self.producer.append(good, [1]).accepted, 1)

    def test_a_load_may_be_cut_anywhere(self):
        self.server.sql("CREATE STREAM s (ts TIMESTAMP, n INT, site TEXT)")
        self.assertIn("colour", self.start_load("s", reply="error", colour="red").message)
        self.start_load("s", **{"set.site": "é"})
        text = b"ts,n\n2024-01-02,1\n2024-01-03,many\n2024-01-04,3"
        requests = [self.producer.send(load_data=pb.LoadData(data=text[at:at + 5], last=at + 5 >= len(text)))
                    for at in range(0, len(text), 5)]
        receipts = [self.producer.expect(request, "receipt") for request in requests]
        self.assertEqual(sum(receipt.accepted for receipt in receipts), 2)
        self.assertEqual([rejection.line for receipt in receipts for rejection in receipt.rejections], [3])
        self.assertEqual(self.server.file_rows("SELECT n, site FROM s"), [[1, "é"], [3, "é"]])
