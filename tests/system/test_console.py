"""The console's frame, how its files are served, and the page Health."""

import cluster
import console
import endpoints
import harness
import test_tls

SCRIPT = "<script>alert(1)</script>"


class Frame(console.ConsoleTest):
    def test_the_policy_stops_markup_and_other_hosts(self):
        self.open("nowhere")
        self.wait_for_text("There is no such page")
        self.look("frame")
        self.assertEqual(self.js("try { document.body.innerHTML = '<b>x</b>' } catch (error) { return error.name }"),
                         "TypeError")
        self.driver.get_log("browser")
        for path in ("/", "/console/main.js", "/console/logo.svg"):
            policy = self.server.http("GET", path).headers["Content-Security-Policy"]
            self.assertIn("default-src 'none'", policy)
            self.assertNotIn("unsafe", policy)
        self.assert_error(self.server.http("GET", "/console/../weir.db").error(), "not_found")

    def test_it_is_live_over_https(self):
        server = test_tls.SecureServer(self, endpoints.certificate(self))
        self.driver.execute_cdp_cmd("Security.setIgnoreCertificateErrors", {"ignore": True})
        self.driver.get(f"https://{harness.HOST}:{server.http_port}/#/health")
        self.wait_for_text("No streams yet")
        server.sql("CREATE STREAM arrivals (n LONG)")
        self.wait_for_text("arrivals", "tbody")

    def test_the_theme_is_kept_and_a_page_waits_for_the_server(self):
        self.open("nowhere")
        self.click("Switch between light and dark")
        self.driver.refresh()
        self.wait_for_js("document.documentElement.dataset.theme === 'dark'")

        self.wait_for_text("Live", ".side")
        self.server.kill()
        self.open("sources/new")
        self.wait_for_text("the server does not answer")
        self.server.options = ("--http-port", self.server.http_port)
        self.server.start()
        self.wait_for_text("Where do the rows come from?")

    def test_health_shows_the_nodes_and_a_stale_one_says_so(self):
        nodes = cluster.Cluster(self, cluster.NatsServers(self), relayed=True)
        writer, self.server = nodes.add(), nodes.add(start=False)
        self.server.link.cut()
        self.server.start()
        self.open("health/nodes")
        self.wait_for_text("joining its cluster")
        self.server.link.mend()
        self.wait_for_text(writer.address, "tbody")
        self.assertRegex(self.text("tbody"), r"(?s)n1\s+\S+\s+writer\s+Live.*n2\s+This one\s+\S+\s+follower\s+Live")
        self.look("health-nodes")
        self.open("query")
        self.server.link.cut()
        self.wait_for_text("lost touch with its cluster", "[role=alert]")
        self.click("See the nodes")
        self.wait_for_text("Lost", "tbody")
        self.wait_for_text("Stale", "tbody")
        self.look("health-nodes-stale")
        self.server.link.mend()
        self.wait_for_js("document.querySelector('.offline').hidden && !/Lost|Stale/.test(document.body.innerText)")

    def test_health_shows_each_part_and_retries_dead_letters(self):
        self.open("health")
        self.wait_for_text("No streams yet")
        model = endpoints.Http(self, lambda request: endpoints.Reply(body=[{"stress": 1}] * len(request.json)))
        meta = '{"@type": "sosa:Sensor", "fields": {"depth": {"unit": "unit:M", "description": "Below ground"}}}'
        self.server.sql(f"""CREATE STREAM wells (depth DOUBLE) WITH (description = '{SCRIPT}', meta = '{meta}');
            CREATE TABLE sites (name TEXT PRIMARY KEY); CREATE TABLE pumps (site TEXT REFERENCES sites);
            CREATE SOURCE market FROM 'sim://stocks' INTO ticks WITH (interval = '100ms');
            CREATE MODEL stress AT '{model.url}' INPUT (depth DOUBLE) OUTPUT (stress DOUBLE);
            CREATE FLOW deep AS FROM wells |> WHERE depth > 5 |> INTO deep_wells""")
        self.server.ingest("pumps", [{"site": SCRIPT}])
        self.wait_for_text("ticks", "tbody")
        self.look("health-streams")
        self.click("Flows", self.find(".tabs"))
        self.click("Pause deep")
        self.server.wait_for_rows("SELECT state FROM weir_flows", [["paused"]])
        self.find("button", "Resume deep")
        self.click("Connectors")
        self.wait_for_js("document.querySelector('tbody tr')?.cells[3].textContent > 0")
        self.look("health-connectors")
        self.server.watch("SELECT count(*) FROM wells")
        self.click("Live queries")
        self.wait_for_text("SELECT count(*) FROM wells")

        self.click("Dead letters")
        self.wait_for_text("FOREIGN KEY")
        self.wait_for_text(SCRIPT, "code")
        self.look("health-letters")
        self.server.sql("INSERT INTO sites VALUES (?)", [SCRIPT])
        self.click("Retry")
        self.wait_for_text("No dead letters")
        self.assertEqual(self.server.rows("SELECT site FROM pumps"), [[SCRIPT]])

        self.click("Catalog")
        self.wait_for_text(SCRIPT)
        self.look("health-catalog")
        self.fill("Search", "below")
        self.fill("Show", "Streams that can feed stress")
        self.wait_for_text("depth can be the input depth")
        self.assertNotIn("ticks", self.text("article"))
