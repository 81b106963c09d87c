"""Headless Chromium for the system tests, with a site of its own."""

import functools
import http.server
import os
import shutil
import threading

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

import harness

ARGUMENTS = [
    "--headless",
    *["--no-sandbox"] * (os.geteuid() == 0),  # which root cannot have
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-back-forward-cache",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {harness.HOST}",
]


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.ignore_local_proxy_environment_variables()
    for argument in ARGUMENTS:
        options.add_argument(argument)
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    driver.set_script_timeout(harness.PATIENCE_S)
    return driver


class Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def start_site(test):
    """Serves the test's folder, and returns its origin."""
    site = test.enterContext(http.server.ThreadingHTTPServer((harness.HOST, 0),
                                                             functools.partial(Files, directory=test.folder)))
    threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
    test.addCleanup(site.shutdown)
    return f"http://{harness.HOST}:{site.server_port}"


class ChromiumTest(harness.SystemTest):
    """A class's tests share one browser."""

    @classmethod
    def setUpClass(cls):
        cls.driver = start_chromium()
        cls.addClassCleanup(cls.driver.quit)

    def js(self, body, *arguments):
        """Runs the body of an async function, in which `args` are the arguments, and returns its value."""
        outcome = self.driver.execute_script(f"""return (async (...args) => {{ {body} }})(...arguments).then(
            (returned) => ({{returned}}), (error) => ({{thrown: String(error?.stack ?? error)}}))""", *arguments)
        assert "thrown" not in outcome, outcome["thrown"]
        return outcome.get("returned")

    def wait_for_js(self, expression):
        return harness.wait_until(lambda: self.js(f"return {expression}"), expression)


class BrowserTest(ChromiumTest):
    """A blank page of `self.origin`, which `self.server` allows."""

    def setUp(self):
        super().setUp()
        self.origin = start_site(self)
        self.server = self.start_server("--allow-origin", self.origin)
        self.open_page("<!doctype html>")

    def open_page(self, html, name="blank.html"):
        self.write_file(name, html)
        self.driver.get(f"{self.origin}/{name}")

    def tearDown(self):
        """Leaves the page while its server is still there, and fails if it had an uncaught error."""
        messages = [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] == "javascript"]
        self.open_page("<!doctype html>", "end.html")
        self.assertEqual([message for message in messages if "Uncaught" in message], [])
