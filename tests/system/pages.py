"""Reads the manual's Markdown: its fenced blocks, links and anchors."""

import collections
import re

import harness

ALL = [harness.ROOT / "README.md", *sorted((harness.ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
OUTPUT_LANGUAGES = {"sh": "", "sql": "csv"}

Example = collections.namedtuple("Example", "language text output")


def examples(page):
    """Each block that names its language, with the output that stands right below it, or None.

    Any other block without a language is a diagram or a summary of syntax.
    """
    found, end = [], 0
    for fence in FENCE.finditer(page):
        language, text = fence.groups()
        if found and page[end:fence.start()].isspace() and OUTPUT_LANGUAGES.get(found[-1].language) == language:
            found[-1] = found[-1]._replace(output=text)
        elif language:
            found.append(Example(language, text, None))
            end = fence.end()
    return found


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", FENCE.sub("", page)))


def anchors(page):
    """As GitHub makes them from the headings."""
    seen = collections.Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                               for heading in re.findall(r"^#+ (.*)", FENCE.sub("", page), re.MULTILINE))
    return {f"{name}-{repeat}" if repeat else name for name, count in seen.items() for repeat in range(count)}
