"""Sources and sinks over http and https."""

import base64
import email.utils
import gzip
import http.client
import json
import ssl
import time
from unittest import mock

import endpoints
import harness
from endpoints import Reply


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


class Polling(endpoints.TransportTest):
    def wait_for_polls(self, feed, more=3):
        count = len(feed.requests) + more
        harness.wait_until(lambda: len(feed.requests) >= count)

    def test_an_unchanged_feed_adds_no_rows_even_after_a_restart(self):
        version = [1]
        stamp = "Tue, 02 Jan 2024 09:30:00 GMT"

        def tagged(request):
            tag = f'"v{version[0]}"'
            if request.headers["If-None-Match"] == tag:
                return Reply(304)
            return Reply(200, gzip.compress(b"n\n%d\n" % version[0]),
                         {"ETag": tag, "Last-Modified": stamp, "Content-Encoding": "gzip"})
        feeds = {"tagged": endpoints.Http(self, tagged), "plain": endpoints.Http(self, lambda _: [{"n": version[0]}])}
        for name, feed in feeds.items():
            self.source(name, feed.url, "every = '20ms'")
            self.expect(name, [1])
        self.source("again", endpoints.Http(self, lambda _: [{"n": 1}]).url, "every = '20ms', repeat = true")
        self.server.restart(kill=True)
        for name, feed in feeds.items():
            self.wait_for_polls(feed)
            self.expect(name, [1])
        self.assertEqual(len(feeds["tagged"].accepted), 1)
        self.assertEqual(feeds["tagged"].requests[-1].headers["If-Modified-Since"], stamp)
        version[0] = 2
        for name in feeds:
            self.expect(name, [1, 2])
        self.server.wait_for_rows("SELECT count(*) > 2 FROM again", [[1]])

    def test_requests_and_failures(self):
        with self.subTest("method, body, credentials and an encoded address"):
            feed = endpoints.Http(self, lambda _: [{"n": 1}])
            self.source("asked", feed.url + "/a b?q=é", """body = '{"q": 1}', user = 'ann', password = 'pa:ss',
                                                           "header.X-Key" = 'sesame'""")
            self.expect("asked", [1])
            [request] = feed.requests
            self.assertEqual((request.method, request.path.upper(), request.json),
                             ("POST", "/A%20B?Q=%C3%A9", {"q": 1}))
            self.assertEqual([request.headers[name] for name in ("Authorization", "X-Key", "Content-Type")],
                             [basic("ann:pa:ss"), "sesame", "application/json"])
        with self.subTest("Retry-After in both forms"):
            times = {"/seconds": [], "/date": []}

            def busy(request):
                times[request.path].append(time.monotonic())
                later = "1" if request.path == "/seconds" else email.utils.formatdate(1, usegmt=True)
                headers = {"Retry-After": later, "Date": email.utils.formatdate(0, usegmt=True)}
                return Reply(429, "busy", headers) if len(times[request.path]) == 1 else [{"n": 1}]
            url = endpoints.Http(self, busy).url
            for path in times:
                self.source(path[1:], url + path)
        with self.subTest("a timeout, an answer that is too large, and a server that comes back"):
            self.source("silent", f"http://{harness.HOST}:{endpoints.Tcp(self).port}", "timeout = '50ms'")
            self.expect_error("silent", "timed out")
            large = Reply(200, gzip.compress(bytes(65 << 20), 1), {"Content-Encoding": "gzip"})
            self.source("large", endpoints.Http(self, lambda _: large).url, delay="1h")
            self.expect_error("large", "64 MiB")
            feed.stop()
            self.source("back", feed.url)
            self.expect_error("back", "connect")
            feed.start()
            self.expect("back", [1])
        for path, moments in times.items():
            self.expect(path[1:], [1])
            self.assertGreater(moments[1] - moments[0], 0.9)

    def test_redirects_keep_secrets_at_home(self):
        other = endpoints.Http(self, lambda _: [{"n": 1}])
        places = {"/start": "/next", "/next": other.url, "/loop": "/loop", "/file": f"file://{self.folder}/weir.db"}
        home = endpoints.Http(self, lambda request: Reply(307, "", {"Location": places[request.path]}))
        self.source("moved", home.url + "/start", """password = 'sesame', "header.X-Key" = 'sesame'""")
        self.expect("moved", [1])
        self.assertEqual([(request.headers["X-Key"], request.headers["Authorization"])
                          for request in home.requests + other.requests],
                         [("sesame", basic(":sesame"))] * 2 + [(None, None)])
        for name, path, options, words in [("looping", "/loop", "", "more than 5"), ("filed", "/file", "", "not http"),
                                           ("posted", "/next", "body = 'x'", "body cannot follow")]:
            self.source(name, home.url + path, options, delay="1h")
            self.expect_error(name, words)

    def test_an_error_page_that_repeats_a_secret_does_not_show_it(self):
        echo = endpoints.Http(self, lambda request: Reply(500, "got " + request.headers["Authorization"]))
        self.source("login", echo.url, "user = 'ali', password = 'sesame'", delay="1h")
        self.expect_error("login", "got Basic ***")
        cut = endpoints.Http(self, lambda request: Reply(500, "x" * 190 + request.headers["X-Key"]))
        self.source("key", cut.url, "header.X-Key = 'open-sesame'", delay="1h")
        self.expect_error("key", "xx***")

    def test_a_mended_ca_file_is_read_again(self):
        ours, ca = endpoints.certificate(self, stem="ours"), endpoints.certificate(self, stem="other").file
        self.source("feed", endpoints.Http(self, lambda _: [{"n": 1}], ours).url, f"ca = '{ca}'")
        self.expect_error("feed", "certificate")
        ca.write_bytes(ours.file.read_bytes())
        self.expect("feed", [1])

    def test_loopback_goes_through_no_proxy(self):
        proxy, feed = endpoints.Http(self), endpoints.Http(self, lambda _: [{"n": 1}])
        self.server.stop()
        with mock.patch.dict("os.environ", http_proxy=proxy.url, no_proxy="", NO_PROXY=""):
            self.server.start()
        self.source("near", feed.url)
        self.expect("near", [1])
        self.assertEqual(proxy.requests, [])


class Webhook(endpoints.TransportTest):
    def post(self, connection, body, headers=None, path="/in", method="POST"):
        connection.request(method, path, body, {"Authorization": basic("ann:sesame"), "X-Key": "k", **(headers or {})})
        response = connection.getresponse()
        response.read()
        return response.status

    def test_it_answers_once_the_rows_are_stored(self):
        self.source("hook", "http://127.0.0.1:0/in", """listen = true, user = 'ann', password = 'sesame',
                                                        "header.X-Key" = 'k'""")
        connection = http.client.HTTPConnection(harness.HOST, self.port_of("hook"), timeout=harness.PATIENCE_S)
        self.addCleanup(connection.close)
        for status, arguments in [(401, {"headers": {"Authorization": basic("ann:wrong")}}),
                                  (401, {"headers": {"X-Key": "x"}}), (404, {"path": "/out"}), (405, {"method": "GET"}),
                                  (403, {"headers": {"Origin": "http://example.org"}}),
                                  (403, {"headers": {"Host": "example.org"}}),
                                  (415, {"headers": {"Content-Encoding": "br"}})]:
            self.assertEqual(self.post(connection, '{"n": 0}', **arguments), status, arguments)
        self.assertEqual(self.post(connection, '[{"n": 1}, {"n": 2}]'), 200)
        self.assertEqual(self.post(connection, gzip.compress(b"n\n3\n"), {"Content-Encoding": "gzip"}), 200)
        self.assertEqual(self.post(connection, iter([b'{"n"', b': 4}'])), 200)
        self.server.restart(kill=True)
        self.assertEqual(self.server.rows("SELECT n FROM hook"), [[1], [2], [3], [4]])

    def test_tls_both_ways(self):
        made = endpoints.certificate(self)
        self.source("hook", "https://127.0.0.1:0", f"listen = true, tls_cert = '{made.file}', tls_key = '{made.key}'")
        connection = http.client.HTTPSConnection(harness.HOST, self.port_of("hook"), timeout=harness.PATIENCE_S,
                                                 context=ssl.create_default_context(cafile=made.file))
        self.addCleanup(connection.close)
        self.assertEqual(self.post(connection, json.dumps([{"n": 1, "pad": "x" * 300000}])), 200)
        self.expect("hook", [1])
        self.check_verification(lambda tls: endpoints.Http(self, lambda _: [{"n": 1}], tls), lambda feed: None)


class Sink(endpoints.TransportTest):
    def test_rows_are_posted_until_they_are_taken_or_refused(self):
        replies = [None, Reply(503), Reply(302, "", {"Location": "/elsewhere"}), Reply(404)]
        hook = endpoints.Http(self, lambda request: replies.pop() if replies else
                              Reply(422, "no sevens") if request.json[0]["n"] == 7 else Reply())
        self.sink("out", hook.url, """"header.X-Key" = 'k'""")
        self.add("out", [1, 2])
        self.expect_received(hook, [1, 2])
        self.assertEqual(len({(request.method, request.path, request.headers["Idempotency-Key"], request.body)
                              for request in hook.requests}), 1)
        connections = len(hook.connections)
        self.add("out", [7])
        self.server.wait_for_rows("SELECT reason LIKE '%422: no sevens%' FROM weir_dead_letters", [[1]])
        self.add("out", [3])
        self.expect_received(hook, [1, 2, 3])
        self.assertEqual(len(hook.connections), connections)
