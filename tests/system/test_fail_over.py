"""The walk-through docs/fail-over.md does what it shows."""

import harness
import walkthrough


class FailOver(harness.SystemTest):
    def test_the_third_server_gets_every_row_in_order(self):
        ports = [server + port for server in (7410, 7420, 7430, 7440) for port in (1, 2, 3)]
        self.assertEqual(walkthrough.run(self, "fail-over.md", ports), 3)
