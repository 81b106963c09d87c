"""The console's home page: projects and their dashboards."""

import json
import re

from selenium.webdriver import Keys

import console
import harness
import users
import video
from test_cli_terminal import Terminal

SCRIPT = "<script>alert(1)</script>"
SHOP = f"""CREATE STREAM sales (item TEXT, price DOUBLE); INSERT INTO sales (item, price) VALUES ('tea', 3);
CREATE FLOW dear AS FROM sales |> WHERE price > 2 |> INTO dear_sales;
CREATE PROJECT shop AS FLOW dear,
WIDGET 'Count' (SELECT count(*) AS n FROM sales) WITH (kind = 'number'),
WIDGET '{SCRIPT}' (SELECT item FROM dear_sales)"""
# The example names fixed ports, which may be another program's here.
SERVE_EXAMPLE = """const real = fetch;
window.fetch = async (url, how) => String(url).endsWith("video.txt") ? new Response(args[0]) : real(url, how)"""


class Dashboards(users.WithUsers, console.ConsoleTest):
    def widget(self, title):
        return self.find(".widget", title)

    def wait_for_widgets(self, *titles):
        self.wait_for_js(f"JSON.stringify([...document.querySelectorAll('.widget h2')].map((each) => each.textContent))"
                         f" === JSON.stringify({json.dumps(titles)})")

    def wait_for_size(self, title, width, height):
        self.server.wait_for_rows("SELECT value ->> 'width', value ->> 'height' FROM weir_projects, json_each(widgets)"
                                  f" WHERE value ->> 'title' = '{title}'", [[width, height]])

    def sell(self, item):
        self.server.ingest("sales", [{"item": item, "price": 5}])

    def test_widgets_are_added_arranged_edited_and_removed(self):
        self.server.sql(SHOP)
        self.open()
        self.wait_for_widgets("Count", SCRIPT)
        self.click("Add a widget")
        self.fill("Query", "SELECT item FROM sales")
        self.click("Line")
        self.wait_for_text("A chart needs a column of numbers", "dialog")
        self.assertNotIn("Loading", self.text("dialog"))
        self.fill("Title", "sales")
        self.fill("Query", "SELECT nothing_like_it FROM sales")
        self.click("Save")
        self.wait_for_text("Mend the query first", "dialog")
        self.fill("Data", "sales")
        self.click("Bars")
        self.fill("Labels", "item")
        self.wait_for_text("tea", "dialog .bars")
        self.look("dashboards-widget")
        self.click("Save")
        self.wait_for_text("tea", ".widget .bars")

        self.drag(self.find("button", "Move", self.widget("sales")), self.widget("Count"))
        self.wait_for_widgets("sales", "Count", SCRIPT)
        self.find("button", "Move", self.widget("Count")).send_keys(Keys.RIGHT)
        self.wait_for_widgets("sales", SCRIPT, "Count")
        self.driver.switch_to.active_element.send_keys(Keys.LEFT, Keys.LEFT)
        self.wait_for_widgets("Count", "sales", SCRIPT)
        corner = self.find("button", "Resize", self.widget("Count"))
        self.drag(corner, corner, 95, 80)
        self.wait_for_size("Count", 4, 3)
        corner.send_keys(Keys.UP, Keys.RIGHT)
        self.wait_for_size("Count", 5, 2)

        self.click("Edit", self.widget("Count"))
        self.fill("Title", "Sales")
        theirs = self.server.http("GET", "/v1/projects/shop").ok()
        theirs["widgets"][0]["sql"] = "SELECT count(*) + 100 AS n FROM sales"
        self.server.http("PUT", "/v1/projects/shop", json.dumps(theirs)).ok()
        self.click("Save")
        self.wait_for_text("Someone else has changed this widget", "dialog")
        self.click("Cancel")
        self.wait_for_text("101", ".figures")
        self.click("Edit", self.widget("Count"))
        self.fill("Title", "Sales")
        self.click("Save")
        self.wait_for_size("Sales", 5, 2)
        self.click("Remove", self.widget("sales"))
        self.click("Remove")
        self.wait_for_widgets("Sales", SCRIPT)

        self.add_users("read")
        self.js("await fetch('v1/session', {method: 'POST', headers: {'Content-Type': 'application/json'},"
                " body: JSON.stringify({token: args[0]})})", self.tokens["read"])
        self.driver.refresh()
        self.wait_for_text("101", ".figures")
        self.wait_for_text("Running", ".parts")
        self.assertEqual(self.text("main .button:not(.bare):not([hidden]), .handle").split(), ["Export"])

    def test_it_pauses_runs_and_recovers_from_a_restart(self):
        self.server.sql(SHOP)
        self.open("dashboards/shop")
        self.wait_for_text("1", ".figures")
        self.click("Pause this widget: keep its picture", self.widget("Count"))
        self.sell("jam")
        self.wait_for_text("jam", ".rows")
        self.assertEqual(self.text(".figures strong"), "1")
        self.click("Stop this widget: clear it", self.widget("Count"))
        self.wait_for_text("Stopped on this page")
        self.click("Run this widget", self.widget("Count"))
        self.wait_for_text("2", ".figures")

        self.click("Pause")
        self.wait_for_text("Paused", ".parts")
        self.sell("oil")
        self.driver.refresh()
        self.wait_for_js("document.querySelectorAll('.view[data-state=Paused]').length === 2")
        self.assertEqual((self.text(".figures strong"), "oil" in self.text(".rows")), ("3", False))
        self.look("dashboards-paused")
        self.click("Run")
        self.wait_for_text("oil", ".rows")

        self.server.kill()
        self.wait_for_text("The connection is lost")
        self.wait_for_text("Out of date", ".widget")
        received = self.text(".board-about .received")
        self.server.options = ("--http-port", self.server.http_port)
        self.server.start()
        self.sell("rye")
        self.wait_for_text("rye", ".rows")
        self.wait_for_text("4", ".figures")
        harness.wait_until(lambda: self.text(".board-about .received") != received, "the count to go on")
        self.assertNotRegex(self.text(), "connection is lost|Out of date")

    def test_the_example_is_imported_exported_and_imported_again(self):
        example = video.Service(self).adapt(self.server.http("GET", "/console/dashboards/video.txt").body.decode())
        self.open()
        self.find("button", "New project")
        self.look("dashboards-empty")
        self.js(SERVE_EXAMPLE, example)
        self.click("Try the video example")
        self.wait_for_text("viewer", ".rows td")
        self.wait_for_text("The Salt Road", ".bars")
        self.find(".plot")
        self.wait_for_js("[...document.querySelectorAll('.figures strong')].every((each) => each.textContent > 0)")
        self.look("dashboards-video")
        self.assertEqual(self.server.rows("SELECT * FROM weir_dead_letters"), [])
        self.assertEqual(self.server.value("SELECT count(*) - count(DISTINCT ts) FROM mentions"), 0)

        self.click("Export")
        text = self.find("textarea").get_property("value")
        self.look("dashboards-export")
        self.click("Cancel")
        self.click("Delete the project")
        self.find("input").click()
        self.click("Delete")
        self.find("button", "Try the video example")
        self.server.wait_for_rows("SELECT name FROM weir_flows UNION SELECT name FROM weir_connectors", [])
        self.server.sql("CREATE FLOW traffic AS FROM plays |> INTO copies")
        self.click("Import")
        self.find("input", "File").send_keys(str(self.write_file("video.sql", text)))
        self.wait_for_js("document.querySelector('textarea').value")
        self.click("Import")
        self.wait_for_text('other definitions under these names: flow "traffic"', "dialog")
        self.click("Replace definitions that have the same names")
        self.click("Import")
        self.wait_for_text("The Salt Road", ".bars")
        self.click("Dashboards", self.find("main"))
        self.wait_for_text("5 widgets")
        self.look("dashboards-list")

    def add_source(self, first, way, name, address, **fields):
        self.click(first)
        self.click(way)
        for label, value in {"Name": name, "Address": address, **fields}.items():
            self.fill(label, value)
        self.click("Preview a message")
        self.wait_for_text("viewer", ".picker")
        self.click("Save")
        self.click("Back to video")

    def draw(self, name, stream, step):
        self.click("New flow")
        self.fill("Name of the flow", name)
        self.drop(stream)
        self.drop(step)

    def drop(self, name):
        self.act(lambda: self.drag(self.find(".flow-item", name), self.find(".flow-canvas"), y=240), name)

    def finish_flow(self, result, title):
        self.drop(result)
        self.fill("Title", title)
        self.click("Save")
        self.click("Go to the dashboard")

    def test_the_video_example_is_built_from_an_empty_project(self):
        addresses = video.Service(self).addresses
        self.open()
        self.click("New project")
        self.fill("Name", "video")
        self.click("Create")
        self.wait_for_text("Bring data in")
        self.look("dashboards-steps")
        self.add_source("Add a source", "TCP server", "logins", addresses["logins"])
        self.add_source("New source", "TCP server", "plays", addresses["plays"])
        self.add_source("New source", "Web address", "mentions", addresses["mentions"], **{"Check every": "1s"})

        self.draw("online", "logins", "Latest of each")
        self.click("viewer")
        self.drop("Filter")
        self.fill("Column", "event")
        self.fill("Value", "login")
        self.finish_flow("Table", "Who is online")
        self.draw("ranking", "plays", "Summarize")
        self.click("title")
        self.fill("Over", "all rows so far")
        self.drop("Top")
        self.finish_flow("Chart", "Most watched")
        self.draw("bandwidth", "plays", "Summarize")
        self.fill("Work out", "total")
        self.fill("Of", "bytes")
        self.finish_flow("Chart", "Bandwidth")

        self.wait_for_widgets("Who is online", "Most watched", "Bandwidth")
        self.wait_for_text("viewer", ".rows td")
        self.assertNotIn("logout", self.text(".rows"))
        self.wait_for_text("The Salt Road", ".bars")
        for part in (".bars", ".rows"):
            before = self.text(part)
            harness.wait_until(lambda: self.text(part) != before, f"a change in {part}")
        self.find(".plot[aria-label^=Line]")
        self.look("dashboards-built")
        self.click("Stop")
        self.server.wait_for_rows("SELECT state, count(*) FROM (SELECT state FROM weir_flows UNION ALL"
                                  " SELECT state FROM weir_connectors) GROUP BY 1", [["paused", 6]])
        self.assertGreater(self.server.value("SELECT count(*) FROM mentions"), 0)
        copy = self.start_server(file="copy.db")
        copy.http("POST", "/v1/projects", self.server.http("GET", "/v1/projects/video?format=text").body).ok()
        for widget in copy.http("GET", "/v1/projects/video").ok()["widgets"]:
            harness.wait_until(lambda: copy.rows(widget["sql"]), f"rows of {widget['title']} in the copy")

    def test_the_demo_shows_the_address_of_a_live_dashboard(self):
        demo = Terminal(self, "demo", env={"TMPDIR": str(self.folder)})
        self.driver.get(re.search(r"console +(\S+)", "\n".join(demo.frame("console")))[1])
        self.wait_for_js("document.querySelectorAll('.plot[aria-label]').length === 2")
        self.wait_for_text("DYNA", ".bars")
        price = self.text(".figures")
        harness.wait_until(lambda: demo.text and self.text(".figures") != price, "a new price")
        self.look("dashboards-demo")
        demo.type("q")
        demo.ends()
