"""What the soak samples of a server, and whether it has levelled off."""

import collections
import os
import re
import statistics
from pathlib import Path

Level = collections.namedtuple("Level", "name most_growth read")


def process_folder(server):
    return Path("/proc", str(server.process.pid))


def status_field(server, name):
    return int(re.search(rf"^{name}:\s*(\d+)", (process_folder(server) / "status").read_text(), re.MULTILINE)[1])


def processor_seconds(server):
    after_name = (process_folder(server) / "stat").read_text().rpartition(")")[2].split()
    return (int(after_name[11]) + int(after_name[12])) / os.sysconf("SC_CLK_TCK")


# The pool of threads and the WAL keep the size of their busiest moment, which may come late, so they get more room.
LEVELS = [
    Level("memory, MB", 1.1, lambda server: status_field(server, "VmRSS") * 1024 / 1e6),
    Level("descriptors", 1.1, lambda server: len(os.listdir(process_folder(server) / "fd"))),
    Level("threads", 1.25, lambda server: status_field(server, "Threads")),
    Level("WAL, MB", 1.25, lambda server: os.path.getsize(f"{server.file}-wal") / 1e6),
    Level("file, MB", 1.1, lambda server: os.path.getsize(server.file) / 1e6),
]


class Trend(collections.namedtuple("Trend", "level early late peak")):
    @property
    def ratio(self):
        return self.late / self.early

    @property
    def is_level(self):
        return self.ratio <= self.level.most_growth


def sample(server):
    """A value for each of LEVELS."""
    return [level.read(server) for level in LEVELS]


def medians(samples):
    return [statistics.median(values) for values in zip(*samples)]


def trends(samples):
    """Compares the last fifth with the second, since retention and the caches fill during the first."""
    fifth = len(samples) // 5
    return list(map(Trend, LEVELS, medians(samples[fifth:2 * fifth]), medians(samples[-fifth:]),
                    map(max, zip(*samples))))
