"""A server that has a user of each role, named after it, and ways to reach each port as one of them."""

import base64
import json

import harness
import wire

ROLES = ["read", "write", "design", "admin"]
WRONG = "weir_" + "0" * 64


def bearer(token):
    return {} if token is None else {"Authorization": f"Bearer {token}"}


def basic(name, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()}


def cookie_of(response):
    response.ok()
    return {"Cookie": response.headers["Set-Cookie"].split(";")[0]}


class WithUsers:
    """For a test that has `self.server`."""

    def add_users(self, *roles):
        """The admin is always among them."""
        self.tokens = {"admin": self.call(None, "POST", "/v1/users", name="admin", role="admin").ok()["token"]}
        for role in roles:
            self.tokens[role] = self.call("admin", "POST", "/v1/users", name=role, role=role).ok()["token"]

    def headers(self, who):
        """`who` is a user's name, a token, headers, or None."""
        return who if isinstance(who, dict) else bearer(getattr(self, "tokens", {}).get(who, who))

    def call(self, who, method, path, **members):
        return self.server.http(method, path, json.dumps(members) if members else None, self.headers(who))

    def sql(self, who, sql):
        return self.server.http("POST", "/v1/sql", sql, self.headers(who))

    def greet(self, who, port=None):
        """A protobuf connection, and the reply to its Hello."""
        connection = wire.Connection(self.server, port, hello=False)
        connection.send(hello=wire.pb.Hello(protocol_version=1, token=self.tokens.get(who, who)))
        return connection, connection.receive()


class UsersTest(WithUsers, harness.ServerTest):
    pass
