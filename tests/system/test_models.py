"""Models over HTTP, and the step CALL."""

import json
import threading

import endpoints
import harness
from flow_models import BUSY

QUICK = "retry_delay = '10ms'"


def doubled(request):
    return [{"y": row["x"] * 2} for row in request.json]


def rows_of(numbers):
    return [{"x": x} for x in numbers]


class Model(endpoints.Http):
    """Doubles x until `behave` is set to something else. While `open` is clear, calls with rows hang."""

    def __init__(self, test, behave=doubled):
        self.behave = behave
        self.open = threading.Event()
        self.open.set()
        self.calls = []
        super().__init__(test, self.take)
        test.addCleanup(self.open.set)

    def take(self, request):
        if not request.json:
            return []
        self.calls.append(request)
        self.open.wait()
        return self.behave(request)


class ModelTest(harness.ServerTest):
    def define(self, *models, options=QUICK, name="m"):
        addresses = ", ".join(f"'{model.url}'" for model in models)
        return self.server.sql(f"CREATE OR REPLACE MODEL {name} AT {addresses} INPUT (x LONG) OUTPUT (y LONG) "
                               f"WITH ({options})")

    def wire(self, *models, options=QUICK):
        self.define(*models, options=options)
        self.server.sql("CREATE STREAM s (x LONG); CREATE FLOW f AS FROM s |> CALL m |> INTO r")

    def expect_doubled(self, numbers):
        self.server.wait_for_rows("SELECT x, y FROM r ORDER BY rowid", [[x, 2 * x] for x in numbers])

    def letters(self, count):
        self.server.wait_for_rows("SELECT count(*) FROM weir_dead_letters", [[count]])
        return self.server.rows("SELECT json_extract(payload, '$.x'), reason FROM weir_dead_letters ORDER BY rowid")


class Sharing(ModelTest):
    def test_a_call_that_keeps_failing_holds_up_no_other_flow(self):
        model = Model(self, lambda request: endpoints.Reply(500) if {"x": 13} in request.json else doubled(request))
        self.wire(model)
        self.server.sql("CREATE STREAM u (x LONG); CREATE FLOW g AS FROM u |> CALL m |> INTO v")
        self.server.ingest("u", rows_of([13]))
        harness.wait_until(lambda: model.calls)
        self.server.ingest("s", rows_of([1, 2]))
        self.expect_doubled([1, 2])
        model.behave = doubled
        self.server.wait_for_rows("SELECT y FROM v", [[26]])


class Defining(ModelTest):
    def test_a_flow_is_checked_against_its_models_and_they_against_it(self):
        model = Model(self)
        self.wire(model)
        self.server.sql("CREATE STREAM words (x TEXT, w TEXT); CREATE FLOW g AS FROM s |> CALL m |> INTO r2")
        for steps, code, words in [
            ("FROM s |> CALL n", "not_found", "no such model: n"),
            ("FROM words |> DROP x |> CALL m", "invalid", 'needs the input "x".*RENAME'),
            ("FROM words |> CALL m", "invalid", '"x" is TEXT.*takes it as LONG'),
            ("FROM s |> CALL m |> CALL m", "invalid", '"y" already.*AS prefix'),
            ("FROM s |> CALL m(x)", "syntax", "named as its inputs"),
        ]:
            with self.subTest(steps):
                self.assert_error(self.server.sql_error(f"CREATE FLOW bad AS {steps} |> INTO nowhere"), code, words)
        self.assert_error(self.server.sql_error("DROP MODEL m"), "conflict", r"\bf\b.*\bg\b")
        breaking = f"CREATE OR REPLACE MODEL m AT '{model.url}' INPUT (z LONG) OUTPUT (y LONG)"
        self.assert_error(self.server.sql_error(breaking), "conflict", 'break the flow "f"')
        self.server.sql("DROP FLOW f; DROP FLOW g; DROP MODEL m")

    def test_units_follow_values_and_the_wrong_one_is_refused(self):
        def meta(**units):
            return "meta = '" + json.dumps({"fields": {name: {"unit": unit} for name, unit in units.items()}}) + "'"

        self.define(Model(self), options=meta(x="http://qudt.org/vocab/unit/M", y="unit:PA"))
        self.server.sql(f"""CREATE STREAM feet (d LONG) WITH ({meta(d="unit:FT")});
                            CREATE STREAM metres (d LONG) WITH ({meta(d="unit:M")});
                            CREATE FLOW copy AS FROM feet |> SELECT d AS x |> INTO copied""")
        for steps, unit in [
            ("FROM feet |> RENAME d AS x", "FT"),
            ("FROM metres, feet |> EXTEND CAST(d AS INTEGER) AS x", "FT"),
            ("FROM feet |> AGGREGATE max(d) AS x WINDOW TUMBLE '1m'", "FT"),
            ("FROM metres |> JOIN LATEST feet |> SELECT feet.d AS x", "FT"),
            ("FROM metres |> RENAME d AS x |> CALL m |> SELECT y AS x", "PA"),
            ("FROM copied", "FT"),
            ("FROM metres |> RENAME d AS x", None),
            ("FROM feet |> EXTEND d * 3048 / 10000 AS x", None),
            ("FROM feet |> AGGREGATE count(d) AS x WINDOW TUMBLE '1m'", None),
        ]:
            with self.subTest(steps):
                reply = self.server.post_sql(f"CREATE OR REPLACE FLOW f AS {steps} |> CALL m |> SELECT y |> INTO r")
                if unit:
                    self.assert_error(reply.error(), "invalid", f"unit:{unit}.*vocab/unit/M")
                else:
                    reply.ok()


class Calling(ModelTest):
    def test_history_and_live_rows_go_in_batches_of_just_the_inputs(self):
        model = Model(self)
        self.define(model, options="batch_rows = 40")
        self.server.sql(f"CREATE STREAM s (x LONG, other TEXT); INSERT INTO s (x) SELECT n FROM {harness.numbers(100)};"
                        "CREATE FLOW f AS FROM s |> CALL m |> CALL m AS again |> INTO r")
        self.server.ingest("s", rows_of(range(101, 201)))
        self.expect_doubled(range(1, 201))
        self.assertEqual(self.server.value("SELECT count(*) FROM r WHERE again_y = y"), 200)
        self.assertEqual(model.calls[0].json, rows_of(range(1, 41)))
        self.assertEqual(len({call.headers["Idempotency-Key"] for call in model.calls}), len(model.calls))
        self.assertEqual(max(len(call.json) for call in model.calls), 40)
        self.server.sql("REBUILD FLOW f")
        self.expect_doubled(range(1, 201))

    def test_later_steps_give_what_they_would_without_the_wait(self):
        model = Model(self)
        self.define(model, options="batch_rows = 7")
        self.server.sql("CREATE STREAM s (x LONG) WITH (idle = 'off'); CREATE STREAM t (v LONG) WITH (idle = 'off')")
        endings = {"windows": "AGGREGATE sum(y) AS y WINDOW TUMBLE '5s' |> SELECT y",
                   "pairs": "JOIN LATEST t |> SELECT y, v"}
        for name, ending in endings.items():
            self.server.sql(f"CREATE FLOW {name} AS FROM s |> CALL m |> {ending} |> INTO {name}_called;"
                            f"CREATE FLOW {name}2 AS FROM s |> EXTEND x * 2 AS y |> {ending} |> INTO {name}_plain")
        model.open.clear()
        for second in range(24):
            time = f"2024-01-01T00:00:{second:02}Z"
            self.server.ingest("s", [{"ts": time, "x": second}], {"complete": "true"} if second == 23 else None)
            self.server.ingest("t", [{"ts": time, "v": -second}])
        model.open.set()
        self.server.wait_for_rows(BUSY, [])
        for name, count in ("windows", 5), ("pairs", 47):
            plain = self.server.rows(f"SELECT * FROM {name}_plain ORDER BY rowid")
            self.assertEqual(len(plain), count)
            self.assertEqual(self.server.rows(f"SELECT * FROM {name}_called ORDER BY rowid"), plain)
        self.letters(0)

    def test_a_hanging_model_holds_up_nothing_else_and_each_row_counts_once(self):
        model, successor = Model(self), Model(self)
        self.wire(model, options="batch_rows = 3")
        for i in range(10):
            self.server.sql(f"CREATE FLOW more{i} AS FROM s |> CALL m |> INTO more{i}")
        self.server.sql("CREATE FLOW plain AS FROM s |> INTO copied")
        sent = 0
        for disturb in (lambda: self.server.restart(kill=True), self.server.restart,
                        lambda: [self.server.sql(f"{verb} FLOW f") for verb in ("PAUSE", "RESUME")],
                        lambda: self.server.sql("CREATE OR REPLACE FLOW f AS FROM s |> WHERE 1 |> CALL m |> INTO r"),
                        lambda: self.define(successor)):
            model.open.clear()
            calls = len(model.calls)
            self.server.ingest("s", rows_of(range(sent, sent := sent + 5)))
            self.server.wait_for_rows("SELECT count(*) FROM copied", [[sent]])
            harness.wait_until(lambda calls=calls: len(model.calls) > calls)
            disturb()
            model.open.set()
            self.expect_doubled(range(sent))
            self.server.wait_for_rows(BUSY, [])
        self.assertTrue(successor.calls)
        self.server.sql("PAUSE MODEL m")
        self.server.ingest("s", rows_of([sent]))
        self.server.wait_for_rows("SELECT state, last_error FROM weir_flows WHERE name = 'f'",
                                  [["waiting", 'it waits for the model "m", which is not running']])
        self.server.sql("RESUME MODEL m")
        self.expect_doubled(range(sent + 1))

    def test_a_slow_or_wrong_address_is_failed_over_with_the_same_key(self):
        slow, wrong, good = Model(self), Model(self, lambda _: []), Model(self)
        slow.open.clear()
        self.wire(slow, wrong, good, options="timeout = '500ms'")
        self.server.ingest("s", rows_of([1, 2]))
        self.expect_doubled([1, 2])
        self.assertEqual(len({model.calls[0].headers["Idempotency-Key"] for model in (slow, wrong, good)}), 1)

    def test_wrong_answers_become_dead_letters_that_can_be_retried(self):
        model = Model(self)
        self.wire(model, options=QUICK + ", retries = 1")
        cases = [(b"<html>", "not JSON: <html>"), ({"y": 1}, "no array"), ([], "sent 1 rows, and gave 0"),
                 ([{"y": 1}] * 2, "more than 1"), (endpoints.Reply(500), "500"), ([7], "no object"),
                 ([{"error": "too deep"}], 'no "y".*too deep'), ([{"y": "much"}], 'output "y".*not a LONG'),
                 (b"[" + b" " * (17 << 20) + b"]", "limit")]
        for x, (answer, words) in enumerate(cases):
            model.behave = lambda _, answer=answer: answer
            self.server.ingest("s", rows_of([x]))
            self.assertRegex(self.letters(x + 1)[x][1], f'model "m": .*{words}')
        self.server.sql("PAUSE MODEL m; RETRY DEAD LETTERS FROM m")
        self.server.sql("CREATE OR REPLACE FLOW f AS FROM s |> DEDUPLICATE BY x WITHIN '1h' |> CALL m |> INTO r")
        self.server.restart(kill=True)
        model.behave = doubled
        self.server.sql("RESUME MODEL m")
        self.server.wait_for_rows(BUSY, [])
        self.server.restart()
        self.server.ingest("s", rows_of([len(cases)]))
        self.expect_doubled(range(len(cases) + 1))
        self.letters(0)

    def test_a_bad_row_is_rejected_alone(self):
        def picky(request):
            if {"x": 13} in request.json:
                return endpoints.Reply(422)
            return [{"y": float("nan") if row["x"] == 4 else row["x"] * 2, "note": 'NaN"'} for row in request.json]

        model = Model(self, picky)
        self.wire(model)
        self.server.ingest("s", rows_of(range(20)))
        good = [x for x in range(20) if x not in (4, 13)]
        self.expect_doubled(good)
        self.assertEqual([x for x, _ in self.letters(2)], [4, 13])
        model.behave = doubled
        self.server.sql("RETRY DEAD LETTERS FROM f")
        self.expect_doubled([*good, 4, 13])

    def test_every_type_goes_there_and_back_and_survives_a_dead_letter(self):
        row = {"t": "a\nb", "b": True, "j": {"k": [1]}, "d": 0.5, "raw": {"base64": "AAE="}, "a": [1, -2], "n": None}
        columns = "t TEXT, b BOOL, j JSON, d DOUBLE, raw BLOB, a INT[], n LONG"
        model = Model(self, lambda _: endpoints.Reply(400))
        self.server.sql(f"CREATE STREAM s ({columns}); CREATE MODEL m AT '{model.url}' INPUT ({columns}) "
                        f"OUTPUT ({columns}); CREATE FLOW f AS FROM s |> CALL m AS o |> INTO r")
        self.server.ingest("s", [row])
        self.letters(1)
        model.behave = lambda request: request.json
        self.server.sql("RETRY DEAD LETTERS FROM f")
        same = " AND ".join(f"r.o_{name} IS s.{name} AND r.{name} IS s.{name}" for name in row)
        self.server.wait_for_rows(f"SELECT count(*) FROM r, s WHERE r.ts = s.ts AND {same}", [[1]])
        self.assertEqual([call.json for call in model.calls], [[row], [row]])
