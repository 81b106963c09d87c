"""The soak: a long mixed load, under which the server's use of memory, descriptors and disk must level off, and after
which the counts must add up. docs/performance.md has the method."""

import argparse
import contextlib
import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))

import harness  # noqa: E402
import soak_connectors  # noqa: E402
import soak_crew  # noqa: E402
import soak_levels  # noqa: E402
import soak_subscribers  # noqa: E402
import soak_writers  # noqa: E402

SAMPLES = 300
SAMPLES_PER_LINE = 10
SHORTEST_JUDGED_S = 1500  # memory fills for five minutes, until the pushes of the unread copy reach their bound
MEMORY = "8MB"


class Soak:
    """The load on a server of its own, which ends with `test`."""

    def __init__(self, test, seconds, chance):
        self.seconds = seconds
        self.server = test.start_server("--memory", MEMORY)
        plan = soak_crew.Plan(self.server, seconds, chance)
        self.writers = soak_writers.Writers(plan)
        self.connectors = soak_connectors.Connectors(plan)
        self.subscribers = soak_subscribers.Subscribers(plan)

    @contextlib.contextmanager
    def running(self):
        """Gives a function that waits so many seconds, and raises what a job has. Subscribers stop first, since they
        wait for pushes."""
        with soak_crew.Crew(self.writers.jobs() + self.connectors.jobs()) as writing:
            with soak_crew.Crew(self.subscribers.jobs(), writing.failures) as reading:
                yield reading.wait
        self.writers.finish()
        self.connectors.finish()

    def counts(self):
        """Each Count, once the server has caught up or has had the time to."""
        def read():
            return [*self.writers.counts(), *self.connectors.counts()]
        with contextlib.suppress(AssertionError):
            harness.wait_until(lambda: all(count.adds_up for count in read()))
        return [*read(), *self.subscribers.counts()]


def take_samples(soak):
    samples = []
    print(f"{'second':>8}", *(f"{level.name:>14}" for level in soak_levels.LEVELS), flush=True)
    with soak.running() as wait:
        start = time.monotonic()
        for number in range(1, SAMPLES + 1):
            wait(start + soak.seconds * number / SAMPLES - time.monotonic())
            samples.append(soak_levels.sample(soak.server))
            if number % SAMPLES_PER_LINE == 0:
                medians = soak_levels.medians(samples[-SAMPLES_PER_LINE:])
                print(f"{time.monotonic() - start:8.0f}", *(f"{value:14.1f}" for value in medians), flush=True)
    return samples


def report_levels(samples, judged):
    """Whether none has grown too much."""
    trends = soak_levels.trends(samples)
    print(f"\n{'':16}{'second fifth':>14}{'last fifth':>14}{'peak':>10}")
    for trend in trends:
        verdict = ("met" if trend.is_level else "MISSED") if judged else f"judged from {SHORTEST_JUDGED_S} s"
        print(f"  {trend.level.name:14}{trend.early:14.1f}{trend.late:14.1f}{trend.peak:10.1f}   "
              f"ratio {trend.ratio:.2f} (at most {trend.level.most_growth}: {verdict})")
    return not judged or all(trend.is_level for trend in trends)


def report_counts(counts):
    """Whether all add up."""
    print(f"\n{'':62}{'expected':>14}{'found':>14}")
    for count in counts:
        print(f"  {count.name:60}{count.expected:14}{count.found!s:>14}{'' if count.adds_up else '   WRONG'}")
    return all(count.adds_up for count in counts)


def main():
    parser = argparse.ArgumentParser(prog="./run bench soak", description=__doc__)
    parser.add_argument("--seconds", type=int, default=1800)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folder", default=harness.BINARY.parent, help="for scratch files")
    options = parser.parse_args()
    if options.seconds < 1:
        parser.error("it needs at least one second")
    tempfile.tempdir = str(Path(options.folder).resolve())
    test = harness.SystemTest()
    with contextlib.ExitStack() as stack:
        test.addCleanup = stack.callback  # outside a runner, unittest would hide a cleanup's failure
        test.setUp()
        print(f"A soak of {options.seconds} s with simulated data, seed {options.seed}")
        soak = Soak(test, options.seconds, random.Random(options.seed))
        samples = take_samples(soak)
        cores = soak_levels.processor_seconds(soak.server) / options.seconds, time.process_time() / options.seconds
        level = report_levels(samples, options.seconds >= SHORTEST_JUDGED_S)
        right = report_counts(soak.counts())
        print(f"\n{soak.subscribers.summary()}\nThe server took {cores[0]:.2f} of a core, and the load {cores[1]:.2f}")
    return 0 if level and right else 1


if __name__ == "__main__":
    sys.exit(main())
