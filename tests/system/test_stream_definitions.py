"""Streams over REST, CREATE OR REPLACE STREAM, and versioned definitions."""

import json

import harness
import wire


def fields(**types):
    return [{"name": name, "type": type_name} for name, type_name in types.items()]


FIRST = {"name": "plant.boiler", "nickName": "Boiler", "description": "Simulated readings",
         "metaData": fields(ip="STRING"), "correlationData": fields(batch="LONG"), "payloadData": fields(heat="DOUBLE")}
SECOND = {"name": "plant.boiler", "version": "2.0.0", "metaData": fields(ip="STRING"),
          "payloadData": [*fields(lit="BOOL"), {"name": "heat", "type": "DOUBLE", "unit": "unit:DEG_C"}]}
STORED = "SELECT stream_version, meta_ip, correlation_batch, heat, lit + 0 FROM plant_boiler ORDER BY rowid"


class StreamTest(harness.ServerTest):
    def put(self, name, definition):
        return self.server.http("PUT", f"/v1/streams/{name}",
                                definition if isinstance(definition, str) else json.dumps(definition))

    def get(self, name):
        return self.server.http("GET", f"/v1/streams/{name}")


class Versions(StreamTest):
    def setUp(self):
        super().setUp()
        self.assertEqual(self.put("plant.boiler", FIRST).ok()["version"], "1.0.0")
        self.server.sql("CREATE STREAM FROM ?", [json.dumps(SECOND)])

    def test_producers_of_two_versions_send_values_into_one_stream(self):
        self.server.restart()
        old, new = (wire.Connection(self.server, self.server.data_port) for _ in range(2))
        first, second = old.define("plant.boiler:1.0.0"), new.define("plant.boiler:2.0.0")
        for n in (1, 2):
            old.append(first, ["a", n, 20.5])
            new.append(second, ["b", 1, 30.0 + n])
        self.assert_rows(self.server.rows(STORED), [["1.0.0", "a", 1, 20.5, None], ["2.0.0", "b", None, 31.0, 1],
                                                    ["1.0.0", "a", 2, 20.5, None], ["2.0.0", "b", None, 32.0, 1]])

    def test_each_shape_of_a_row_gives_the_same_values(self):
        bodies = [('{"meta_ip": "007", "correlation_batch": 9007199254740993, "heat": 1.5}', {}),
                  ('{"IP": "007", "batch": 9007199254740993, "heat": 1.5}', {}),
                  ('{"metaData": ["007"], "correlationData": [9007199254740993], "payloadData": [1.5]}', {}),
                  ('{"metaData": {"ip": "007"}, "correlationData": {"batch": 9007199254740993}, "heat": 1.5}', {}),
                  ('[["007", 9007199254740993, 1.5]]', {}),
                  ("007,9007199254740993,1.5\n", {"header": "false"}),
                  ("heat,ip,batch\n1.5,007,9007199254740993\n", {})]
        for body, options in bodies:
            receipt = self.server.ingest("plant.boiler:1.0.0", body.encode(), options)
            self.assertEqual((receipt["accepted"], receipt["errors"], receipt["ignored"]), (1, [], []), body)
        self.server.send_lines({"into": "plant.boiler:1.0.0", "row": ["007", 9007199254740993, 1.5]})
        self.server.wait_for_rows(STORED, [["1.0.0", "007", 9007199254740993, 1.5, None]] * (len(bodies) + 1))

    def test_a_version_stores_only_its_own_fields_and_rejects_bad_rows_alone(self):
        receipt = self.server.ingest("plant.boiler:2.0.0", [
            {"ts": "2024-01-02", "payloadData": [True, 4], "correlation_batch": 1, "stream_version": "9"},
            {"payloadData": [True]}, {"payloadData": {"heta": 1}}, {"ip": "a", "meta_ip": "b"},
            {"payloadData": [True, "warm"]}])
        self.assertEqual([error["line"] for error in receipt["errors"]], [2, 3, 4, 5])
        self.assertEqual(sorted(receipt["ignored"]), ["correlation_batch", "stream_version"])
        self.assert_rows(self.server.rows(STORED), [["2.0.0", None, None, 4.0, 1]])
        too_long = self.server.ingest("plant.boiler:2.0.0", b'["a", true, 4, "2024-01-02", "b"]')
        self.assertIn("more values", too_long["errors"][0]["message"])
        self.assertEqual(self.server.rows("SELECT ts FROM plant_boiler"), [["2024-01-02 00:00:00"]])
        self.assertEqual(self.server.value("SELECT count(*) FROM weir_dead_letters WHERE origin = 'plant_boiler'"), 5)
        other_lengths = self.server.ingest("plant.boiler:2.0.0", b'["a", true, 4, 5]\n["a", true]\n')
        self.assertRegex(str(other_lengths["errors"]), "more values.*too few values")
        for name in ("plant.boiler:3.0.0", "plant.boiler", "other:1.0.0"):
            self.assert_error(self.server.post_ingest(name, [{"heat": 1}]).error(), "not_found", "version")

    def test_a_version_never_changes(self):
        self.put("plant.boiler", FIRST).ok()
        self.put("plant.boiler:2.0.0", self.get("plant.boiler:2.0.0").ok()).ok()
        third = {**FIRST, "version": "3"}
        for name, definition, code, words in [
                ("plant.boiler", {**FIRST, "payloadData": fields(other="INT")}, "conflict", "never changes"),
                ("plant.boiler", {**third, "payloadData": fields(n="INT", heat="LONG")}, "conflict", "DOUBLE to LONG"),
                ("plant_boiler", {**third, "name": "plant_boiler"}, "conflict", "share"),
                ("other", third, "invalid", "the path names"),
                ("plant.boiler", {**third, "payloadData": fields(heat="DECIMAL")}, "invalid", "field 1 of payloadData"),
                ("plant.boiler", {**third, "payloadData": fields(meta_ip="TEXT")}, "invalid", "twice"),
                ("plant.boiler", {**FIRST, "version": "1..2"}, "invalid", "version"),
                ("plant.boiler", {**third, "payload": []}, "invalid", "unknown member"),
                ("n", {"payloadData": fields(ts="LONG")}, "conflict", '"ts"')]:
            self.assert_error(self.put(name, definition).error(), code, words)
        self.assert_error(self.server.http("DELETE", "/v1/streams/plant.boiler:1.0.0").error(), "conflict")
        stream = self.get("plant_boiler").ok()
        self.assertEqual([column["name"] for column in stream["columns"]],
                         ["meta_ip", "correlation_batch", "heat", "stream_version", "ts", "lit"])
        self.assertEqual([version["version"] for version in stream["versions"]], ["1.0.0", "2.0.0"])
        self.assertEqual((stream["description"], stream["meta"]),
                         ("Simulated readings", {"fields": {"heat": {"unit": "unit:DEG_C"}}}))
        self.assertEqual(self.get("plant.boiler").ok()["version"], "2.0.0")
        self.assertEqual(self.get("plant.boiler:1.0.0").ok()["nickName"], "Boiler")
        self.server.http("DELETE", "/v1/streams/plant.boiler").ok()
        self.assertEqual(self.server.rows("SELECT * FROM weir_stream_versions"), [])


class Rest(StreamTest):
    def test_put_makes_a_stream_and_then_extends_it(self):
        made = self.put("s", "CREATE STREAM s (at TIMESTAMP, n LONG) WITH (keep = '30d')").ok()
        self.assertEqual((made["columns"], made["time"]), (fields(at="TIMESTAMP", n="LONG"), "at"))
        self.server.ingest("s", [{"n": 1}])
        self.put("s", "(n LONG, note TEXT DEFAULT 'none') WITH (description = 'Counts')").ok()
        self.put("s", {"columns": fields(**{'x"); DROP STREAM s; --': "JSON"}), "options": {"keep_rows": 5},
                       "meta": {"@type": "sosa:Sensor"}}).ok()
        shown = self.get("s").ok()
        self.assertEqual(self.put("s", shown).ok()["columns"], shown["columns"])
        self.assertEqual((shown["options"], shown["description"], shown["meta"], shown["rows"]),
                         ({"keep": "30d", "keep_rows": "5", "time": "at"}, "Counts", {"@type": "sosa:Sensor"}, 1))
        self.assertEqual(self.server.rows("SELECT * FROM s")[0][1:], [1, "none", None])
        self.assertEqual([each["name"] for each in self.server.http("GET", "/v1/streams").ok()],
                         ["s", "weir_dead_letters"])
        self.server.http("DELETE", "/v1/streams/s").ok()
        self.assert_error(self.get("s").error(), "not_found")

    def test_a_refused_definition_changes_nothing(self):
        self.server.sql("CREATE STREAM s (n LONG); CREATE TABLE t (n)")
        for name, definition, code, words in [
                ("s", "(more LONG, n TEXT)", "conflict", "cannot be changed"),
                ("s", "(more LONG) WITH (persist = false)", "invalid", "persist"),
                ("s", "(n LONG); DROP TABLE t", "invalid", "one statement"),
                ("s", {"columns": fields(more="LONG); --")}, "invalid", "type"),
                ("s", {"columns": fields(more="LONG"), "options": {"keep = 1, idle": "1s"}}, "invalid", "option"),
                ("s", {"colums": []}, "invalid", "columns"),
                ("t", "(n LONG)", "conflict", "not a stream"),
                ("weir_dead_letters", "(n LONG)", "denied", "weir_")]:
            self.assert_error(self.put(name, definition).error(), code, words)
        self.assertEqual(self.get("s").ok()["columns"], fields(n="LONG", ts="TIMESTAMP"))
