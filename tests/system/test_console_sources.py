"""The console's page Sources."""

import contextlib
import socket

import console
import endpoints
import harness

QUAKES = {"title": "<script>quakes</script>", "features": [
    {"id": f"q{n}", "properties": {"mag": n, "time": 1700000000000 + n, "place name": "<b>Oslo</b>", "url": "x"},
     "geometry": {"coordinates": [10.7, 59.9, n + 0.5]}} for n in (1, 2)]}
GAUGES = """<?xml version="1.0"?>
<report xmlns="urn:r" xmlns:m="urn:m"><site name="weir &amp; lock">
<m:value at="2024-03-01T09:00:00Z" unit="m">1.5</m:value><m:value at="2024-03-01T10:00:00Z" unit="m">2.5</m:value>
</site></report>"""


class SourcesTest(console.ConsoleTest):
    def definition(self, name, kind="sources"):
        return self.server.http("GET", f"/v1/{kind}/{name}").ok()

    def columns(self, target):
        return [name for [name] in self.server.rows("SELECT name FROM pragma_table_info(?)", [target])]

    def drop(self, path):
        """As the system drags a file in from outside the browser."""
        self.find("button", "Choose a file")
        for kind in ("dragEnter", "dragOver", "drop"):
            self.driver.execute_cdp_cmd("Input.dispatchDragEvent", {
                "type": kind, "x": 600, "y": 200, "data": {"items": [], "files": [str(path)], "dragOperationsMask": 1}})

    def choose(self, path):
        self.find("button", "Choose a file")
        self.driver.find_element("css selector", "input[type=file]").send_keys(str(path))

    def test_fields_are_picked_from_a_feed_and_an_edit_keeps_them_and_the_secret(self):
        feed = endpoints.Http(self, lambda request: QUAKES)
        self.open("sources")
        self.click("Add a source")
        self.find("a", "Web address")
        self.look("sources-ways")
        self.click("Web address")
        self.fill("Name", "quakes")
        self.fill("Address", feed.url)
        self.click("More")
        self.fill("User", "me")
        self.fill("Password", "hush")
        self.click("More")
        self.click("Preview a message")
        self.wait_for_text("2 rows in this sample")
        self.wait_for_text("<script>quakes</script>", ".picker")
        self.click("Rows from the whole")
        self.wait_for_text("1 row in this sample")
        self.click("Rows from features")
        for field in ("properties.url", "geometry.coordinates.1", "geometry.coordinates.2"):
            self.click(f"Store features.{field}")
        self.fill("Name of features.geometry.coordinates.3", "depth")
        self.click("Key of features.id")
        self.wait_for_text("depth", ".few")
        self.js("document.querySelector('.picker').scrollIntoView()")
        self.look("sources-picker")
        self.click("Save")
        self.wait_for_text("It answered")
        stored = [[f"q{n}", float(n), f"2023-11-14 22:13:20.00{n}", "<b>Oslo</b>", n + 0.5] for n in (1, 2)]
        self.server.wait_for_rows("SELECT * FROM quakes", stored)
        self.assertEqual(self.columns("quakes"), ["id", "mag", "time", "place name", "depth"])
        before = self.definition("quakes")["options"]

        self.click("Edit")
        self.fill("Check every", "1h")
        self.click("Preview a message")
        self.wait_for_text("quakes exists")
        self.click("Store features.properties.url")
        self.click("Save")
        self.wait_for_text("It answered")
        self.assertEqual(self.definition("quakes")["options"],
                         {name: value for name, value in before.items() if name != "key"} |
                         {"every": "1h", "field.url": "$.properties.url"})
        self.assertEqual(self.columns("quakes")[-1], "url")
        self.assertEqual({request.headers["Authorization"] for request in feed.requests}, {"Basic bWU6aHVzaA=="})

    def test_a_port_a_type_a_sink_and_the_simulator(self):
        port = endpoints.Tcp(self)
        port.stop()

        def send():
            with contextlib.suppress(ConnectionRefusedError), socket.create_connection((harness.HOST, port.port)) as to:
                return to.sendall(b"user,agent\nann,tv\n") is None

        self.open("sources/new?way=TCP+port")
        self.fill("Name", "logins")
        self.fill("Address", str(port.port))
        self.click("Preview a message")
        harness.wait_until(send)
        self.click("Store agent")
        self.click("Save")
        self.wait_for_text("Listening")
        send()
        self.server.wait_for_rows("SELECT user FROM logins", [["ann"]])
        self.assertEqual(self.columns("logins"), ["ts", "user"])

        feed = endpoints.Http(self, lambda request: endpoints.Reply(404))
        self.open("sources/new?kind=source+type&way=Web+address")
        self.fill("Name", "weather")
        self.fill("Address", feed.url + "/{city}")
        self.click("Add a parameter")
        self.fill("Parameter name", "city")
        self.look("sources-type")
        self.click("Save")
        self.click("Add a source of this type")
        self.fill("City", "Le Mans")
        self.fill("Name", "logins")
        self.click("Save")
        self.wait_for_text("There is a source named logins already")
        self.fill("Name", "mans")
        self.click("Save")
        self.wait_for_text("No answer")
        self.assertEqual(feed.requests[0].path, "/Le%20Mans")

        self.click("All sources")
        self.click("Start stock prices")
        self.find("a", "Rows of simulated_stocks")
        self.fill("Interval of stock prices", "Every second")
        harness.wait_until(lambda: self.definition("simulated_stocks")["options"] == {"interval": "1s"})
        self.look("sources-list")
        self.click("Stop stock prices")
        self.click("Pause logins")
        self.click("Delete mans")
        self.click("Delete")
        self.click("Resume simulated_stocks")
        self.server.wait_for_rows("SELECT name, state FROM weir_connectors WHERE kind = 'source' ORDER BY name",
                                  [["logins", "paused"], ["simulated_stocks", "running"]])

        hook = endpoints.Http(self)
        self.open("sources/new?kind=sink&way=Web+address")
        self.fill("Rows of", "logins")
        self.fill("Name", "onward")
        self.fill("Address", hook.url)
        self.click("Save")
        self.wait_for_text("onward is saved")
        self.server.ingest("logins", [{"user": "bob"}])
        harness.wait_until(lambda: [row["user"] for row in hook.rows] == ["bob"])

        self.open("sources/new?kind=model&way=Web+address")
        for member, name in (("Input", "depth"), ("Output", "stress")):
            self.click(f"Add an {member.lower()}")
            self.fill(f"{member} name", name)
            self.fill(f"{member} type", "Number")
        self.fill("Name", "stress")
        self.fill("Address", endpoints.Http(self, lambda request: []).url)
        self.click("Save")
        self.wait_for_text("It answered")
        self.assertEqual(self.definition("stress", "models")["outputs"], [{"name": "stress", "type": "DOUBLE"}])

    def test_pasted_samples_of_other_shapes_are_stored_as_shown(self):
        for name, text, columns, row in [
                ("arrays", "[[1700000000, 2.5], [1700000001, 3]]", "column1, column2", [1700000000, 2.5]),
                ("bare", "21.5", "value", [21.5]),
                ("keys", '{"a.b": {"it\'s": 1.5}, "c": {"it\'s": "x"}, "l": [{"z": 1}]}', '"it\'s", "c_it\'s", l',
                 [1.5, "x", '[{"z": 1}]']),
                ("point", "air,city=Oslo heat=2.5 1700000000000000000", "city, ts", ["Oslo", "2023-11-14 22:13:20"]),
                ("lone", '<r id="7"><t unit="C">1.5</t></r>', "id, t, unit", [7, 1.5, "C"])]:
            with self.subTest(name):
                self.open("sources/new?way=TCP+port")
                self.fill("Name", name)
                self.fill("Address", "0")
                self.click("Paste a sample")
                self.fill("Sample", text)
                self.click("Use it")
                self.wait_for_text("in this sample")
                self.click("Save")
                self.wait_for_text("Listening")
                with self.server.connect(self.definition(name)["port"]) as producer:
                    producer.sendall(text.encode() + b"\n")
                    producer.shutdown(socket.SHUT_WR)
                    harness.read_to_end(producer)
                self.assertEqual(self.server.rows(f"SELECT {columns} FROM {name}")[0], row)

    def test_files_are_dropped_or_chosen_and_loaded(self):
        self.open("sources")
        self.wait_for_text("No sources yet")
        self.look("sources-empty")
        self.drop(self.write_file("Share prices.csv", "Date,Close\n01/02/2024,3.5\n01/03/2024\n01/04/2024,4\n"))
        self.find("input", "Date format")
        self.look("sources-ambiguous")
        self.click("Read as day/month/year")
        self.fill("Name of Close", "price\t")
        self.wait_for_text("price", ".few")
        self.wait_for_text("1 row would be rejected")
        self.look("sources-file")
        self.click("Load")
        self.wait_for_text("2 rows went into share_prices")
        self.wait_for_text("3\t", ".bad-rows")
        self.look("sources-receipt")
        self.assertEqual(self.server.rows("SELECT date, price FROM share_prices"),
                         [["2024-02-01 00:00:00", 3.5], ["2024-04-01 00:00:00", 4]])

        self.server.http("PUT", "/v1/projects/river", "{}").ok()
        self.open("sources/new?project=river")
        self.choose(self.write_file("gauges.xml", GAUGES))
        self.click("Store report.site.name")
        self.click("Store report.site.m:value.unit")
        self.fill("Name of report.site.m:value", "level")
        self.click("Load")
        self.wait_for_text("2 rows went into gauges")
        self.assertEqual(self.server.rows("SELECT * FROM gauges LIMIT 1"),
                         [["weir & lock", 1.5, "2024-03-01 09:00:00"]])
        self.click("See the rows")
        self.wait_for_text("weir & lock", ".rows")
        self.click("Back to river")
        self.wait_for_text("gauges", ".parts")

        self.click("Sources")
        large = self.write_file("it's large.jsonl", '{"n": 1, "text": "%s"}\n' % ("x" * 10000) * 120)
        with large.open("ab") as file:
            file.truncate(65 << 20)
        self.choose(large)
        self.fill("Name of n", "count")
        self.click("Get the command")
        self.wait_for_text("weir load 'it'\\''s large.jsonl' --into it_s_large --field 'count=$.n'")
