"""`weir sim video`, as a service and as a generator."""

import json
import socket
import urllib.request

import harness
import video


class Video(harness.SystemTest):
    def test_it_serves_logins_plays_and_mentions_without_a_server(self):
        service = video.Service(self, "--rate", 2000)
        for port, fields in zip(service.ports, ["ts viewer event country device", "ts viewer title bytes"]):
            reader = self.enterContext(socket.create_connection((harness.HOST, port), harness.PATIENCE_S))
            self.assertEqual(list(json.loads(self.enterContext(reader.makefile()).readline())), fields.split())
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def poll():
            with direct.open(service.addresses["mentions"]) as feed:
                return json.load(feed)
        first = harness.wait_until(lambda: len(mentions := poll()) == 30 and mentions)
        self.assertEqual(list(first[0]), ["ts", "viewer", "title", "comment"])
        harness.wait_until(lambda: poll()[0]["ts"] > first[-1]["ts"])
        taken = self.weir("sim", "video", f"--ports=0,0,{service.ports[0]}", status=1)
        self.assertIn("--ports", taken.stderr)
        self.assertIn("three ports", self.weir("sim", "video", "--ports=0,0", status=2).stderr)
        service.process.terminate()
        self.assertEqual(service.process.wait(harness.PATIENCE_S), 0)

    def test_a_seed_gives_the_same_events_by_either_way(self):
        server = self.start_server()
        server.weir("sim", "video", "--rows", 2000, "--rate=max", "--seed", 7)
        server.sql("CREATE SOURCE s FROM 'sim://video' INTO inside WITH (rows = 2000, rate = 'max', seed = 7)")
        events = "SELECT viewer, event, country, device, title, bytes, comment FROM {} ORDER BY ts"
        rows = server.rows(events.format("video_events"))
        server.wait_for_rows(events.format("inside"), rows)
        online = set()
        for viewer, event, *_ in rows:
            self.assertEqual(viewer in online, event != "login")
            online ^= {viewer} if event in ("login", "logout") else set()
        self.assertEqual({row[1] for row in rows}, {"login", "logout", "play", "mention"})
