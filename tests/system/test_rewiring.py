"""The walk-through docs/rewiring.md does what it shows."""

import harness
import walkthrough


class Rewiring(harness.SystemTest):
    def test_no_row_is_lost_or_repeated(self):
        self.assertEqual(walkthrough.run(self, "rewiring.md", ports=(7411, 7412, 7413, 7420)), 6)
