"""The guide's commands give the output that it shows."""

import re
from pathlib import Path

import harness

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "guide.md"


class Guide(harness.ServerTest):
    def test_each_example_prints_what_follows_it(self):
        examples = re.findall(r"```sh\n((?:(?!```).)*)```\n\n```\n(.*?)```", GUIDE.read_text(), re.DOTALL)
        self.assertEqual(len(examples), 4)
        path = f"{Path(harness.BINARY).parent}:/usr/bin:/bin"
        for commands, shown in examples:
            commands = commands.replace("7412", str(self.server.data_port)).replace("7413", str(self.server.http_port))
            printed = self.server.weir("-ec", commands, program="/bin/bash", env={"PATH": path}).stdout
            self.assertTrue(printed.endswith(shown), f"{commands}printed:\n{printed}")
