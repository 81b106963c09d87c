"""The manual's examples do what it says, and its links lead somewhere."""

import unittest

import harness
import page_plans
import pages
import walkthrough
from walkthrough import Note, Plan


class Examples(harness.SystemTest):
    """Has a test for each page with examples, such as test_fail_over."""


def add_test(path):
    def test(self):
        plan = page_plans.PLANS.get(path.name, Plan())
        walkthrough.run(self, path.read_text(), plan, page_plans.COMMON_NOTES)
    setattr(Examples, "test_" + path.stem.lower().replace("-", "_"), test)


for each in pages.ALL:
    if pages.examples(each.read_text()):
        add_test(each)


class WrongPages(harness.SystemTest):
    def test_each_fails(self):
        for name, page, notes, words in [
            ("a command that fails", "```sh\nfalse | cat\n```", {}, "did not finish"),
            ("a command that does not last", "```sh\nweir watch\n```", {}, "did not finish"),
            ("no way to run it", "```json\n{}\n```", {}, "needs a Note"),
            ("another reply", '```json\n{"n": 1}\n```', {"n": Note(printed_by="echo {}")}, "is not in"),
            ("a note for nothing", "```sh\ntrue\n```", {"gone": Note()}, "no example has"),
        ]:
            with self.subTest(name), self.assertRaisesRegex(AssertionError, words):
                walkthrough.run(self, page, Plan(notes, start=""))

    def test_outside_addresses_are_replaced(self):
        confined = walkthrough.Loopback(self).confine("'kafka://one:9092,two/t' 'mqtt://127.0.0.1/t' --bind 0.0.0.0")
        self.assertEqual(confined, f"'kafka://{self.dead_address}/t' 'mqtt://{self.dead_address}/t' --bind 127.0.0.1")


class Structure(unittest.TestCase):
    def test_each_link_leads_to_a_file_and_a_heading(self):
        broken = []
        for page in pages.ALL:
            for link in pages.links(page.read_text()):
                name, _, anchor = link.partition("#")
                target = page.parent / name if name else page
                if "://" not in link and not (
                        target.exists() and (not anchor or anchor in pages.anchors(target.read_text()))):
                    broken.append(f"{page.name}: {link}")
        self.assertEqual(broken, [])

    def test_the_readme_lists_each_page(self):
        readme, *others = pages.ALL
        listed = pages.links(readme.read_text().split("\n## Manual\n")[1])
        self.assertEqual([page.name for page in others if f"docs/{page.name}" not in listed], [])

    def test_outputs_are_found_below_their_examples(self):
        page = "```sh\na\n```\n\n```\nb\n```\n\n```sql\nc\n```\n\n```csv\nd\n```\n\n```sh\ne\n```\n\nSo:\n\n```\nf\n```"
        self.assertEqual(pages.examples(page), [("sh", "a\n", "b\n"), ("sql", "c\n", "d\n"), ("sh", "e\n", None)])

    def test_each_plan_has_its_page(self):
        self.assertLessEqual(set(page_plans.PLANS), {page.name for page in pages.ALL})
