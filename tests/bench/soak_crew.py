"""What the parts of the soak's load share: its scale, and threads that repeat jobs at a pace."""

import collections
import contextlib
import copy
import random
import threading
import time

# `step(rest)` is called every `period_s`. `rest(seconds)` waits, and says whether the load goes on.
Job = collections.namedtuple("Job", "period_s step")


class Count(collections.namedtuple("Count", "name expected found")):
    @property
    def adds_up(self):
        return self.found == self.expected


class Plan:
    """A run shorter than 20 minutes keeps rows for less time and has its rare events sooner, so it meets them all."""

    def __init__(self, server, seconds, chance):
        self.server = server
        self.chance = chance
        self.keep_s = min(max(seconds // 10, 1), 120)
        self.rare_s = min(seconds / 8, 10)

    def new_chance(self):
        """A generator for one thread."""
        return random.Random(self.chance.random())

    @contextlib.contextmanager
    def visit(self):
        """The server, with connections that are closed and forgotten at the end of the block and not of the run."""
        with Scope() as scope:
            server = copy.copy(self.server)
            server.test = scope
            yield server

    def ever_stored(self, stream):
        """The rows that a stream holds and those that retention has dropped."""
        return self.server.value(f"SELECT (SELECT count(*) FROM {stream}) + dropped_rows FROM weir_streams "
                                 "WHERE name = ?", [stream])


class Scope(contextlib.ExitStack):
    """Stands in for the test with which the harness registers what is to be closed."""

    addCleanup = contextlib.ExitStack.callback
    enterContext = contextlib.ExitStack.enter_context


class Crew:
    """Runs each job on a thread until the end of the block. A job that falls behind catches up, so the rates hold."""

    def __init__(self, jobs, failures=None):
        self.failures = [] if failures is None else failures
        self.stopping = threading.Event()
        self.threads = [threading.Thread(target=self._repeat, args=[job], daemon=True) for job in jobs]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, kind, *_):
        self.stopping.set()
        for thread in self.threads:
            thread.join()
        if kind is None:
            self.wait(0)

    def wait(self, seconds):
        """Then raises the first failure of a job."""
        time.sleep(max(seconds, 0))
        if self.failures:
            raise self.failures[0]

    def _rest(self, seconds):
        return not self.stopping.wait(max(seconds, 0))

    def _repeat(self, job):
        due = time.monotonic()
        try:
            while self._rest(due - time.monotonic()):
                job.step(self._rest)
                due += job.period_s
        except Exception as failure:
            self.failures.append(failure)
