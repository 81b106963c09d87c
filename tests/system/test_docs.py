"""The guide's commands and the recipes for flows give the output that their pages show."""

import re
from pathlib import Path

import harness
from flow_models import BUSY

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "guide.md"
FLOWS = GUIDE.with_name("flows.md")


class Guide(harness.ServerTest):
    def test_each_example_prints_what_follows_it(self):
        examples = re.findall(r"```sh\n((?:(?!```).)*)```\n\n```\n(.*?)```", GUIDE.read_text(), re.DOTALL)
        self.assertEqual(len(examples), 5)
        path = f"{Path(harness.BINARY).parent}:/usr/bin:/bin"
        for commands, shown in examples:
            commands = commands.replace("7412", str(self.server.data_port)).replace("7413", str(self.server.http_port))
            printed = self.server.weir("-ec", commands, program="/bin/bash", env={"PATH": path}).stdout
            self.assertTrue(printed.endswith(shown), f"{commands}printed:\n{printed}")


class Recipes(harness.ServerTest):
    def test_each_recipe_for_a_flow_prints_what_follows_it(self):
        section = FLOWS.read_text().split("\n## Recipes\n")[1].split("\n## ")[0]
        recipes = section.split("\n### ")[1:]
        self.assertEqual(len(recipes), 5)
        for recipe in recipes:
            with self.subTest(recipe.splitlines()[0]):
                statements, query, shown = re.findall(r"```\w+\n(.*?)```", recipe, re.DOTALL)
                self.server.weir("sql", statements)
                self.server.wait_for_rows(BUSY, [])
                self.assertEqual(self.server.weir("sql", "--format", "csv", query).stdout, shown)
