"""What an operator uses: /metrics, the log, the man page and the systemd unit."""

import json
import re
import subprocess

import endpoints
import harness

ODD = 'a "b"\\\nweir_fake 1'


def run(*command, text):
    result = subprocess.run(command, input=text, text=True, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Operation(harness.ServerTest):
    def metrics(self):
        response = self.server.http("GET", "/metrics")
        self.assertEqual(response.status, 200, response.body)
        run("promtool", "check", "metrics", text=response.body.decode())
        samples = dict(line.rsplit(" ", 1) for line in response.body.decode().splitlines() if line[0] != "#")
        self.assertEqual([name for name in samples if not name.startswith("weir_")], [])
        return {name: float(value) for name, value in samples.items()}

    def log(self):
        return [json.loads(line) for line in self.server.stderr.splitlines()]

    def test_metrics_and_the_log_follow_a_sink_that_fails_and_recovers(self):
        self.assertEqual(self.metrics()["weir_collections"], 0)
        statuses = [503]
        hook = endpoints.Http(self, lambda request: endpoints.Reply(status=statuses[-1]))
        quoted = '"' + ODD.replace('"', '""') + '"'
        self.server.sql(f"CREATE STREAM {quoted} (n LONG); CREATE FLOW f AS FROM {quoted} |> WHERE n > 1 |> INTO big;"
                        f"CREATE SINK k FROM big TO '{hook.url}' WITH (retry_delay = '10ms', password = 'hunter2')")
        self.server.watch("SELECT * FROM big").wait_for([])
        self.server.sql(f"INSERT INTO {quoted} (n) VALUES (1), (2), (3)")
        harness.wait_until(lambda: len(hook.requests) >= 3)
        wanted = {r'weir_stream_rows{stream="a \"b\"\\\nweir_fake 1"}': 3, 'weir_flow_rows_total{flow="f"}': 3,
                  'weir_connector_up{connector="k",kind="sink"}': 0, "weir_collection_subscribers": 1}
        samples = self.metrics()
        self.assertEqual({name: samples[name] for name in wanted}, wanted)
        statuses.append(200)
        harness.wait_until(lambda: self.metrics()['weir_connector_rows_total{connector="k",kind="sink"}'] == 2)
        self.server.stop()
        log = self.log()
        self.assertEqual([(line["level"], line["event"], line.get("name")) for line in log],
                         [("info", "started", None), ("warning", "connector_failing", "k"),
                          ("info", "connector_recovered", "k"), ("info", "stopping", None)])
        self.assertRegex(log[0]["time"], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")
        self.assertIn("503", log[1]["message"])
        self.assertNotIn("hunter2", self.server.stderr)

    def test_the_man_page_has_every_flag(self):
        page = self.server.weir("help", "--man").stdout
        run("mandoc", "-T", "lint", "-W", "warning", text=page)
        shown = re.sub(".\b", "", run("mandoc", "-T", "ascii", text=page))
        commands = re.findall(r"^  (\w+)  +", self.server.weir("help").stdout, re.MULTILINE)
        self.assertIn("serve", commands)
        for command in commands:
            self.assertIn(f"weir {command}", shown)
            for flag in re.findall(r"^  (--[\w-]+)", self.server.weir("help", command).stdout, re.MULTILINE):
                self.assertTrue(flag == "--help" or flag in shown, flag)

    def test_systemd_accepts_the_unit(self):
        unit = (harness.ROOT / "cmake" / "weir.service").read_text()
        file = self.write_file("weir.service", unit.replace("ExecStart=weir ", f'ExecStart="{harness.BINARY}" '))
        result = subprocess.run(["systemd-analyze", "verify", "--man=no", file], text=True, capture_output=True)
        self.assertEqual((result.returncode, re.findall("weir.service.*", result.stderr)), (0, []))
