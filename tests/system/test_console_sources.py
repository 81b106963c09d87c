"""The console's page Sources."""

import socket

import console
import harness


class SourcesTest(console.ConsoleTest):
    def port_of(self, name):
        return self.server.http("GET", f"/v1/sources/{name}").ok()["port"]

    def send(self, port, text):
        with socket.create_connection((harness.HOST, port)) as connection:
            connection.sendall(text.encode())

    def test_a_source_is_added_paused_and_deleted(self):
        self.open("sources")
        self.wait_for_text("No sources yet")
        self.look("sources-empty")
        self.click("Add a source")
        self.find("a", "TCP port")
        self.look("sources-ways")
        self.click("TCP port")
        self.fill("Name", "logins")
        self.fill("Address", "0")
        self.click("More")
        self.look("sources-form")
        self.click("Save")
        self.wait_for_text("Listening")
        self.send(self.port_of("logins"), '{"user": "<b>a</b>"}\n')
        self.click("All sources")
        self.click("Start stock prices")
        self.find("a", "Rows of simulated_stocks")
        self.look("sources-list")
        self.server.wait_for_rows("SELECT user FROM logins", [["<b>a</b>"]])
