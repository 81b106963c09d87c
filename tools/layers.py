"""Checks that includes follow the order of the layers.   usage: layers.py ROOT FILE..."""

import functools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer includes only itself and those before it.
LAYERS = ["base", "protocol", "protocol/formats", "store/sql", "store", "notify", "client", "sim", "server/flow",
          "server", "cli", "tests"]
CLIENT_LAYERS = ["base", "protocol", "client"]
SQLITE_LAYERS = ["store", "tests"]
SQLITE_HEADER = re.compile(r"sqlite3\w*\.h")
NETWORK_HEADER = re.compile(r"sys/(socket|un|epoll)\.h|netdb\.h|ev(ent|http|util)\.h|(net|netinet|arpa|event2)/.*")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(path: str) -> str | None:
    return next((str(folder) for folder in Path(path).parents if str(folder) in LAYERS), None)


def resolve(root: Path, source: str, header: str) -> str:
    """A project header's path from the root, however it was spelt. Any other header stays as it is."""
    for folder in (os.path.dirname(source), "", "client"):
        if (root / folder / header).is_file():
            return os.path.normpath(os.path.join(folder, header))
    return header


@functools.cache
def includes(root: Path, source: str) -> list[tuple[int, str]]:
    if layer_of(source) is None or not (root / source).is_file():
        return []
    matches = map(INCLUDE.match, (root / source).read_text().splitlines())
    return [(line, resolve(root, source, match[1])) for line, match in enumerate(matches, 1) if match]


def reached(root: Path, header: str) -> list[str]:
    """The header, and all that comes with it."""
    headers = [header]
    for each in headers:
        headers += [name for _, name in includes(root, each) if name not in headers]
    return headers


def broken_rule(layer: str, header: str) -> str | None:
    other = layer_of(header)
    if other and LAYERS.index(other) > LAYERS.index(layer):
        return f"{other}/ comes after {layer}/"
    if other and layer == "client" and other not in CLIENT_LAYERS:
        return "client/ uses only base/ and the wire part of protocol/"
    if SQLITE_HEADER.fullmatch(header) and layer not in SQLITE_LAYERS:
        return "only store/, outside store/sql/, uses SQLite"
    if NETWORK_HEADER.fullmatch(header) and layer == "notify":
        return "notify/ has no sockets"
    return None


def faults(root: Path, source: str) -> Iterator[str]:
    layer = layer_of(source)
    if layer is None:
        yield f"{source}: is in no layer; add its folder to LAYERS in tools/layers.py"
        return
    for line, included in includes(root, source):
        for header in reached(root, included):
            if rule := broken_rule(layer, header):
                route = "" if header == included else f" through {included}"
                yield f"{source}:{line}: includes {header}{route}, but {rule}"
                break


if __name__ == "__main__":
    found = [fault for name in sys.argv[2:] for fault in faults(Path(sys.argv[1]), name)]
    sys.exit("\n".join(found) or 0)
