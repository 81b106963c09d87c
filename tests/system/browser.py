"""Headless Chromium for the system tests, with a site of its own, and a relay that breaks its connections."""

import contextlib
import functools
import http.server
import os
import shutil
import socket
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


def shut(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


class Relay:
    """A port that leads to a server's HTTP port, even after a restart."""

    def __init__(self, test, server):
        self.server = server
        self.listener = test.enterContext(socket.create_server((harness.HOST, 0)))
        self.url = f"http://{harness.HOST}:{self.listener.getsockname()[1]}"
        self.refusing = False
        self.accepted = 0
        self.allowances = {}  # for each socket of the browser, how many more bytes it is sent
        self.withheld = 0
        test.addCleanup(shut, self.listener)
        test.addCleanup(self.cut)
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Ends the connections, and new ones too until `mend`."""
        self.refusing = True
        shut(*self.allowances)

    def mend(self):
        self.refusing = False

    def silence(self, after_bytes=0):
        """The present connections stay open, but stop passing on what the server sends, its closing included."""
        for near in list(self.allowances):
            self.allowances[near] = after_bytes

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(self.listener.accept()[0],), daemon=True).start()

    def _relay(self, near):
        self.accepted += 1
        self.allowances[near] = None
        with near, contextlib.suppress(OSError):
            if self.refusing:
                return
            with socket.create_connection((harness.HOST, self.server.http_port)) as far:
                for each in (near, far):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._pass_back, args=(far, near), daemon=True).start()
                with contextlib.suppress(OSError):
                    while data := near.recv(1 << 16):
                        far.sendall(data)
                shut(far)

    def _pass_back(self, far, near):
        with contextlib.suppress(OSError):
            while data := far.recv(1 << 16):
                passed = data[:self.allowances[near]]
                near.sendall(passed)
                if self.allowances[near] is not None:
                    self.allowances[near] -= len(passed)
                self.withheld += len(data) - len(passed)
        if self.allowances[near] is None:
            shut(near)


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
