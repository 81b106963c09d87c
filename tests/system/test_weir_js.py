"""weir.js in a real browser, imported by a page of another origin."""

import re

from selenium.webdriver.common.by import By

import browser
import cluster
import harness
import relay

ENDLESS = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT count(*) FROM c"
HELPERS = """
    window.library = await import(`${args[0]}/weir.js`);
    window.weir = library.connect();
    // Opens a collection that lists its events in `log`.
    window.logged = (...query) => {
        const copy = Object.assign(weir.watch(...query), {log: []});
        copy.addEventListener("change", ({detail}) => copy.log.push(
            `${detail.reset ? "reset" : "change"} ${detail.changes.length}`));
        copy.addEventListener("status", () => copy.log.push(copy.stale ? "stale" : "current"));
        copy.addEventListener("error", ({detail}) => copy.log.push(`error ${detail.code}`));
        return copy;
    };
    window.failure = (attempt) => (async () => attempt())().then(() => null, (error) =>
        ({...error, message: error.message, ours: error instanceof library.WeirError}));
    await weir.sql("CREATE TABLE t (k INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 10), (2, 20)");
"""


class WeirJs(browser.BrowserTest):
    def setUp(self):
        super().setUp()
        self.relay = relay.Relay(self, lambda: self.server.http_port)
        self.js(HELPERS, self.relay.url)

    def assert_failure(self, error, code, words, outcome_unknown=False):
        self.assertEqual((error["ours"], error["code"], error["outcomeUnknown"]), (True, code, outcome_unknown), error)
        self.assertRegex(f"{error['message']} {error['hint']}", words)

    def watch(self, sql="SELECT k, v FROM t ORDER BY v"):
        """Opens `copy`, with an empty log."""
        self.js("window.copy = logged(args[0]); await copy.ready(); copy.log.length = 0", sql)

    def cut(self):
        self.relay.cut()
        self.wait_for_js("!weir.connected")

    def test_the_example_in_the_docs(self):
        [page] = re.findall(r"```html\n(.*?)```", (harness.ROOT / "docs/browser.md").read_text(), re.DOTALL)
        self.open_page(page.replace("http://127.0.0.1:7413", self.relay.url), "example.html")
        self.wait_for_js("list.style.opacity === '1'")
        self.server.weir("sql", "INSERT INTO votes VALUES ('<b>coffee')")
        for _ in range(2):
            self.driver.find_element(By.ID, "vote").click()
        self.wait_for_js(r"list.innerText === 'tea: 2\n<b>coffee: 1'")
        self.relay.cut()
        self.wait_for_js("list.style.opacity === '0.4'")

    def test_the_module_exports_just_its_interface(self):
        self.assertEqual(self.js("return Object.keys(library)"), ["WeirError", "connect"])

    def test_values_make_the_round_trip_exactly(self):
        for value, sql_type, back in [
            ("-(2n ** 63n)", "integer", "bigint -9223372036854775808"),
            ("9007199254740993n", "integer", "bigint 9007199254740993"),
            ("9007199254740991n", "integer", "number 9007199254740991"),
            ("2 ** 60", "real", "number 1152921504606847000"),
            ("0.1 + 0.2", "real", "number 0.30000000000000004"),
            ("true", "integer", "number 1"),
            ("null", "null", "object null"),
            (r"""'\\"[9007199254740993,😀\0\\'""", "text", 'string \\"[9007199254740993,😀\0\\'),
            ("new Uint8Array([9, 0, 255, 9]).subarray(1, 3)", "blob", "object 0,255"),
            ("new ArrayBuffer(0)", "blob", "object "),
            ("new Date(0)", "text", "string 1970-01-01T00:00:00.000Z"),
            ("{base64: 'AA=='}", "text", 'string {"base64":"AA=="}'),
        ]:
            with self.subTest(value):
                rows = self.js(f"""
                    const query = ["SELECT typeof(:v), :v, 9223372036854775807", {{v: {value}}}];
                    const copy = weir.watch(...query);
                    await copy.ready();
                    return [...(await weir.sql(...query)).rows, ...copy].map(
                        ([type, v, last]) => [type, `${{typeof v}} ${{v}}`, last === 2n ** 63n - 1n]);""")
                self.assertEqual(rows, [[sql_type, back, True]] * 2)

    def test_large_and_odd_results(self):
        self.assertEqual(self.js("""
            const blob = Uint8Array.from({length: 300000}, (_, i) => i % 251);
            const [[back, text, huge]] = (await weir.sql("SELECT ?, CAST(x'61ff' AS TEXT), -9e999", [blob])).rows;
            const {columns, rows} = await weir.sql(`SELECT n FROM ${args[0]}`);
            return [back instanceof Uint8Array && back.join() === blob.join(), text, huge === -Infinity,
                    columns, rows.length, rows.every(([n], i) => n === i + 1)];
        """, harness.numbers(100_000)), [True, "a\ufffd", True, ["n"], 100_000, True])

    def test_errors(self):
        for attempt, code, words in [
            ("weir.sql('SELEC 1')", "syntax", "SELEC"),
            ("weir.sql('SELECT ?', [undefined])", "invalid", "undefined"),
            ("weir.sql('SELECT ?', [NaN])", "invalid", "NaN"),
            ("weir.sql('SELECT ?', [2n ** 63n])", "invalid", "cannot hold"),
            ("weir.sql('SELECT ?', [new Map()])", "invalid", "cannot hold"),
            (r"weir.sql('SELECT ?', ['\ud800'])", "invalid", "surrogate"),
            ("weir.sql('SELECT ?', 'x')", "invalid", "array or an object"),
            ("weir.sql('SELECT ?', ['€'.repeat(23e6)])", "limit", "64 MiB"),
            (f"weir.sql('{ENDLESS}', null, {{timeout: 20}})", "limit", "time"),
            (f"weir.sql('{ENDLESS}', null, {{signal: AbortSignal.timeout(20)}})", "unavailable", "cancelled"),
            ("weir.sql('DELETE FROM t', null, {signal: AbortSignal.abort()})", "unavailable", "not sent"),
            ("weir.watch('SELECT 1', null, {evry: 5})", "invalid", "evry"),
            ("weir.watch('SELECT 1', null, {every: 'often'}).ready()", "invalid", "often"),
            ("weir.watch('SELECT * FROM absent').sync()", "not_found", "absent"),
            ("weir.watch('SELECT 1').sync('x')", "invalid", "seq"),
            ("library.connect({server: 'localhost:7413'})", "invalid", "not a URL"),
            ("library.connect('/')", "invalid", "takes an object"),
            ("library.connect({heartbeatMs: '5s'})", "invalid", "heartbeatMs"),
        ]:
            with self.subTest(attempt):
                self.assert_failure(self.js(f"return failure(() => {attempt})"), code, words)
        self.assertEqual(self.js("return (await failure(() => weir.sql('SELECT nope FROM t'))).position"), 8)

    def test_many_collections_on_one_connection_equal_their_queries(self):
        random = harness.seeded_random()
        queries = [f"SELECT k, v FROM t WHERE k % 7 <> {n} ORDER BY v {random.choice(['', 'DESC'])}, k {tail}"
                   for n in range(7) for tail in ("", "LIMIT 5")] + ["SELECT v % 4, count(*) FROM t GROUP BY 1"]
        writes = [random.choice(["REPLACE INTO t VALUES ({0}, {1}), ({1}, {0})", "DELETE FROM t WHERE k = {0}",
                                 "UPDATE t SET v = (v * {0} + k) % 30 WHERE k < {1}"])
                  .format(random.randrange(30), random.randrange(30)) for _ in range(30)]
        connections = self.relay.accepted
        compared = self.js("""
            const [queries, writes] = args, copies = queries.map((sql) => weir.watch(sql)), compared = [];
            for (const write of writes) {
                weir.sql(write);
                await Promise.all(copies.map((copy) => copy.sync()));
                const results = await Promise.all(queries.map((sql) => weir.sql(sql)));
                copies.forEach((copy, i) => compared.push([
                    copy.ordered ? copy.rows : [...copy].sort(), results[i].rows,
                    [...copy.entries()].filter(([id, row]) => copy.get(id) === row).length, copy.size]));
            }
            return compared;""", queries, writes)
        self.assertEqual(len(compared), len(queries) * len(writes))
        for ours, theirs, found, size in compared:
            self.assertEqual((ours, found, size), (theirs, len(theirs), len(theirs)))
        self.assertEqual(self.relay.accepted, connections)

    def test_sync_waits_for_a_write_whether_or_not_it_changes_the_copy(self):
        self.assertEqual(self.js("""
            const copy = weir.watch("SELECT sum(v) FROM t WHERE k < 9", null, {every: 100, durable: true}), seen = [];
            await copy.ready();
            copy.sync(1e12).catch(() => {});
            for (const k of [3, 4, 10]) {
                const {seq} = await weir.sql("INSERT INTO t VALUES (?, 1)", [k]);
                await copy.sync(seq);
                seen.push([copy.rows[0][0], copy.seq >= seq]);
            }
            return seen;"""), [[31, True], [32, True], [32, True]])

    def test_a_cut_connection_resumes_without_a_reset(self):
        self.watch()
        self.cut()
        self.server.sql("INSERT INTO t VALUES (3, 15); DELETE FROM t WHERE k = 1")
        self.assertEqual(self.js("window.synced = copy.sync(); return copy.rows"), [[1, 10], [2, 20]])
        self.relay.mend()
        self.assertEqual(self.js("await synced; return [copy.rows, copy.log]"),
                         [[[3, 15], [2, 20]], ["stale", "change 2", "current"]])

    def test_a_push_that_is_cut_short_is_not_applied(self):
        self.watch()
        self.relay.silence(after_bytes=1_500_000)
        self.server.sql(f"INSERT INTO t SELECT n + 2, printf('%100d', n) FROM {harness.numbers(20_000)}")
        harness.wait_until(lambda: self.relay.withheld, "a part of the push to be withheld")
        self.cut()
        self.assertEqual(self.js("return [copy.size, copy.log]"), [2, ["stale"]])
        self.relay.mend()
        self.assertTrue(self.js("await copy.ready(); return copy.rows.every(([k], i) => k === i + 1)"))
        self.assertRegex(self.js("return `${copy.size} ${copy.log}`"),
                         "^20002 stale,(change 20000|reset 20002),current$")

    def test_a_restarted_server_resets_the_copy(self):
        self.watch()
        for n, kill in enumerate((False, True)):
            self.relay.refusing = True
            self.server.restart(kill)
            self.server.sql("UPDATE t SET v = ? WHERE k = 2", [n])
            self.relay.mend()
            self.assertEqual(self.js("await copy.sync(); return copy.rows"), [[2, n], [1, 10]])
            self.assertEqual(self.js("return copy.log.splice(0)"), ["stale", "reset 2", "current"])

    def test_a_silent_connection_is_replaced(self):
        self.js("window.weir = library.connect({heartbeatMs: 200})")
        self.watch()
        self.relay.silence()
        self.server.sql("DELETE FROM t")
        self.assertEqual(self.js("await copy.sync(); return [copy.rows, copy.log.slice(0, 3)]"),
                         [[], ["stale", "change 2", "current"]])

    def test_heartbeats_keep_a_quiet_connection(self):
        """The test ticks the client's timer itself, so that a slow machine cannot look like silence."""
        self.assertEqual(self.js("""
            let tick, heard;
            window.setInterval = (call) => void (tick = call);
            window.WebSocket = class extends WebSocket {
                constructor(url) {
                    super(url);
                    this.addEventListener("message", ({data}) => data.includes("heartbeat") && setTimeout(heard));
                }
            };
            const quiet = library.connect({heartbeatMs: 100}), statuses = [];
            quiet.addEventListener("status", () => statuses.push(quiet.connected));
            for (const ticks of [3, 3, 3, 4]) {
                await new Promise((resolve) => (heard = resolve));
                Array.from({length: ticks}, tick);
            }
            return statuses;"""), [True, False])

    def test_sql_in_flight_is_never_sent_twice_and_later_sql_waits(self):
        self.relay.silence()
        self.js("window.lost = failure(() => weir.sql('UPDATE t SET v = v + 1'))")
        self.server.wait_for_rows("SELECT v FROM t", [[11], [21]])
        self.cut()
        self.assert_failure(self.js("return lost"), "unavailable", "outcome unknown", outcome_unknown=True)
        self.js("weir.sql('CREATE TABLE u AS SELECT v FROM t'); window.copy = weir.watch('SELECT v FROM u ORDER BY v')")
        self.relay.mend()
        self.assertEqual(self.js("await copy.ready(); return copy.rows"), [[11], [21]])

    def test_sql_that_gives_up_waiting_is_not_sent_later(self):
        self.cut()
        timed_out, cancelled = self.js("""
            window.weir = library.connect({waitMs: 50});
            return Promise.all([undefined, AbortSignal.timeout(0)].map(
                (signal) => failure(() => weir.sql("DELETE FROM t", null, {signal}))));""")
        self.assert_failure(timed_out, "unavailable", "no connection.*not sent.*allow-origin")
        self.assert_failure(cancelled, "unavailable", "cancelled.*not sent")
        self.relay.mend()
        self.wait_for_js("weir.connected")
        self.assertEqual(self.js("return (await weir.sql('SELECT count(*) FROM t')).rows"), [[2]])

    def test_the_wait_between_attempts_doubles_up_to_a_bound(self):
        self.js("""const real = window.setTimeout;
                   window.waits = [];
                   window.setTimeout = (call, ms) => ms > 10000 ? real(call, ms) : (waits.push(ms), real(call, 0));""")
        self.relay.cut()
        waits = self.wait_for_js("waits.length >= 8 && waits")
        for wait, most in zip(waits, (100, 200, 400, 800, 1600, 3200, 5000, 5000)):
            self.assertTrue(most / 2 <= wait <= most, waits)

    def test_a_schema_change_resets_a_collection_and_an_error_ends_it(self):
        self.watch("SELECT * FROM t")
        self.assertEqual(self.js("weir.sql('ALTER TABLE t ADD w'); await copy.sync(); return copy.columns"),
                         ["k", "v", "w"])
        self.assert_failure(self.js("weir.sql('DROP TABLE t'); return failure(() => copy.sync())"), "not_found", "t")
        self.assertEqual(self.js("return [copy.log, copy.error.code, copy.size]"),
                         [["reset 2", "stale", "error not_found"], "not_found", 2])

    def test_a_collection_that_the_server_cancels_is_opened_again(self):
        self.js("""const send = WebSocket.prototype.send;
                   WebSocket.prototype.send = function (text) {
                       const {id, op} = JSON.parse(text);
                       send.call(this, text);
                       if (op === "watch") {
                           WebSocket.prototype.send = send;
                           this.send(JSON.stringify({id: 1e9, op: "cancel", request: id}));
                           this.addEventListener("message", ({data}) => (window.seen ??= []).push(data));
                       }
                   };
                   const slow = new AbortController();
                   failure(() => weir.sql(`CREATE TABLE u AS ${args[0]}`, null, {signal: slow.signal}));
                   window.copy = logged("SELECT k FROM t");
                   slow.abort();
                   await copy.sync();""", ENDLESS)
        self.assertEqual(self.js("return [seen.filter((text) => text.includes('cancelled')).length, copy.log]"),
                         [2, ["reset 2", "current"]])

    def test_closing(self):
        self.watch()
        waiting, in_flight, later, state = self.js("""
            const other = logged("SELECT k FROM t");
            const waiting = failure(() => copy.sync(1e12));
            await other.ready();
            copy.close();
            weir.sql("DELETE FROM t");
            await other.sync();
            const inFlight = failure(() => weir.sql("SELECT 1"));
            weir.close();
            return Promise.all([waiting, inFlight, failure(() => weir.sql("SELECT 1")),
                                [copy.size, copy.log, other.size, other.stale, weir.connected]]);""")
        self.assert_failure(waiting, "unavailable", "collection is closed")
        self.assert_failure(in_flight, "unavailable", "outcome unknown", outcome_unknown=True)
        self.assert_failure(later, "unavailable", "client is closed")
        self.assertEqual(state, [2, [], 0, True, False])

    def test_it_moves_on_from_a_stale_node_and_a_dead_one(self):
        nodes = cluster.Cluster(self, cluster.NatsServers(self), ("--allow-origin", self.origin), relayed=True)
        writer, follower = nodes.add(), nodes.add()
        writer.sql("CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        urls = [f"http://{harness.HOST}:{node.http_port}" for node in (follower, writer)]
        self.js("""
            window.lone = library.connect({server: args[0][0], waitMs: 200});
            window.pinned = lone.watch("SELECT n FROM t");
            await pinned.ready();
            window.weir = library.connect({server: [`http://${args[1]}`, ...args[0]]});
        """, urls, self.dead_address)
        self.watch("SELECT n FROM t ORDER BY rowid")

        follower.link.cut()
        self.wait_for_js("lone.stale && pinned.stale && copy.log.includes('current')")
        self.assertEqual(self.js("return [copy.log, weir.stale]"), [["stale", "reset 1", "current"], False])
        self.assertEqual(self.js("return await lone.sql('SELECT n FROM t').then(({rows, stale}) => [rows, stale])"),
                         [[[1]], True])
        error = self.js("return await failure(() => lone.sql('DELETE FROM t'))")
        self.assert_failure(error, "unavailable", "was not applied")
        self.assertTrue(error["notApplied"])
        self.js("await weir.sql('INSERT INTO t VALUES (2)'); await copy.sync()")

        writer.kill()
        self.wait_for_js("weir.stale")
        self.js("window.writes = Promise.all([3, 4].map((n) => weir.sql('INSERT INTO t VALUES (?)', [n])))")
        self.assertEqual(self.js("return [copy.stale, copy.rows]"), [True, [[1], [2]]])
        follower.link.mend()
        self.js("await writes; await copy.sync(); await pinned.sync()")
        self.assertEqual(self.js("return [copy.rows, pinned.size, lone.stale]"), [[[1], [2], [3], [4]], 4, False])
