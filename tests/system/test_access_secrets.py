"""Roundabout ways in which a secret could reach someone with a lower role, and what passwords do under load."""

import json
import signal

import endpoints
import users

PASSWORD = "correct horse"


class Roundabouts(users.UsersTest):
    def test_an_option_that_a_source_overrides_for_now_cannot_take_its_secret(self):
        kind = ("CREATE OR REPLACE SOURCE TYPE kind (token TEXT) FROM 'weir://" + self.dead_address +
                "' WITH (password = '{token}', query = 'SELECT %s AS n')")
        self.server.sql(kind % 1 + "; CREATE SOURCE one FROM kind('hidden') INTO a WITH (query = 'SELECT 2 AS n')")
        self.add_users("design")
        self.assert_error(self.sql("design", kind % "{token}").error(), "denied", "admin")
        self.sql("design", kind % 3).ok()

    def test_the_secrets_of_an_argument_that_is_an_address(self):
        feed = endpoints.Http(self, lambda request: [{"n": 1}])
        kind = "CREATE OR REPLACE SOURCE TYPE kind (base TEXT) FROM '{base}' WITH (%s)"
        address = feed.url.replace("//", "//%s@") + "/?token=%s"
        self.server.sql(kind % "description = '{base}', set.origin = '{base}'" +
                        f"; CREATE SOURCE one FROM kind('{address % ('u:hidden', 'hidden')}') INTO a")
        self.server.wait_for_rows("SELECT origin, description FROM a, weir_connectors WHERE name = 'one'",
                                  [[address % ("***", "***")] * 2])
        self.add_users("design")
        self.assert_error(self.sql("design", kind % "body = '{base}'").error(), "denied", "admin")

    def test_masking_does_not_tell_how_much_of_a_guess_is_right(self):
        source = f"CREATE OR REPLACE SOURCE one FROM 'weir://{self.server.address}' INTO a WITH (password = '%s'," \
                 " query = 'SELECT * FROM %s')"
        self.add_users("design")
        token = self.tokens["admin"]
        self.sql("admin", source % (token, "none")).ok()
        for size in (5, 20):
            right, wrong = (self.sql("design", source % ("***", token[:size] + guess)).ok()["rows"]
                            for guess in (token[size], "z"))
            self.assertEqual(right, wrong)
            self.assertIn("no such table", right[0][2])

    def test_a_token_on_a_later_line_stays_out_of_the_dead_letters(self):
        self.add_users("read")
        token = self.tokens["admin"]
        self.server.send_lines({"token": token}, {"token": token}, {"token": token, "into": "t", "row": {}}, token)
        letters = self.sql("read", "SELECT payload, reason FROM weir_dead_letters").ok()["rows"]
        self.assertEqual((len(letters), letters[0][0]), (3, json.dumps({"token": "weir_" + "*" * 64})))
        self.assertNotIn(token[:13], str(letters))

    def test_many_agents_send_a_password_at_once(self):
        self.add_users()
        self.call("admin", "PUT", "/v1/users/admin", password=PASSWORD).ok()
        request = f"GET /ping HTTP/1.1\r\nAuthorization: {users.basic('admin', PASSWORD)['Authorization']}\r\n\r\n"
        agents = [self.server.connect(self.server.http_port) for _ in range(200)]
        self.server.process.send_signal(signal.SIGSTOP)
        for agent in agents:
            agent.sendall(request.encode())
        self.server.process.send_signal(signal.SIGCONT)
        self.assertEqual({agent.recv(12) for agent in agents}, {b"HTTP/1.1 204"})

    def test_a_new_file_is_its_owner_s_alone(self):
        self.server.sql("CREATE TABLE t (n)")
        self.assertEqual({file.stat().st_mode & 0o777 for file in self.folder.glob("weir.db*")}, {0o600})
