"""Runs the linters and the tests; `./run test` builds for it.   usage: run_tests.py [NAME...]"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from fuzz import short_fuzz_jobs
from jobs import ROOT, Job, Outcome, fixed_addresses, run_jobs
from lint import files_under, lint_jobs

SYSTEM_TESTS = ROOT / "tests" / "system"
THREADED_SYSTEM_TESTS = ["test_collections_random", "test_concurrency", "test_lifecycle", "test_protocol",
                         "test_idempotency", "test_retention", "test_connector_threads"]
# A status that no command uses, so that a report cannot pass for an expected failure.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "exitcode=86:detect_leaks=1:detect_stack_use_after_return=1",
    "UBSAN_OPTIONS": "exitcode=86:print_stacktrace=1",
    "TSAN_OPTIONS": "exitcode=86:halt_on_error=1",
}
CUNIT_SUMMARY = re.compile(r"^ +tests +\d+ +(\d+) +\d+ +(\d+)", re.MULTILINE)
FUZZ_SUMMARY = re.compile(r"^stat::number_of_executed_units: [1-9]", re.MULTILINE)
UNITTEST_SUMMARY = re.compile(r"^Ran (\d+) tests? in ", re.MULTILINE)
UNITTEST_FAILURE = re.compile(r"^(?:FAIL|ERROR): \w+ \(([\w.]+)\)", re.MULTILINE)
UNITTEST_SKIPS = re.compile(r"^(?:OK|FAILED) \(.*skipped=(\d+)", re.MULTILINE)


def unit_programs(build: Path, label: str) -> dict[str, list[str]]:
    listing = subprocess.check_output(["ctest", "--show-only=json-v1", "--label-regex", label], cwd=build)
    return {test["name"]: test["command"] for test in json.loads(listing)["tests"]}


def test_jobs(sanitizer: str, label: str, system_tests: Sequence[str]) -> list[Job]:
    build = ROOT / "build" / sanitizer
    prefix = fixed_addresses()
    environment = {**SANITIZER_OPTIONS, "WEIR_BINARY": str(build / "weir")}
    jobs = [Job(f"{sanitizer} {name}", [*prefix, sys.executable, "-m", "unittest", name], environment, SYSTEM_TESTS)
            for name in system_tests]
    return jobs + [Job(f"{sanitizer} {name}", [*prefix, *command], environment, build)
                   for name, command in unit_programs(build, label).items()]


def count(outcome: Outcome) -> tuple[int, int, int]:
    """The tests that passed, failed and were skipped. A program that fails, or runs no test, counts as a failure."""
    ran = failed = skipped = 0
    if summary := CUNIT_SUMMARY.search(outcome.output):
        ran, failed = int(summary[1]), int(summary[2])
    elif summary := UNITTEST_SUMMARY.search(outcome.output):
        ran, failed = int(summary[1]), len(set(UNITTEST_FAILURE.findall(outcome.output)))
        skipped = sum(map(int, UNITTEST_SKIPS.findall(outcome.output)))
    elif FUZZ_SUMMARY.search(outcome.output):
        ran = 1
    failed = max(failed, not outcome.passed or ran == 0)
    return max(ran - failed - skipped, 0), failed, skipped


def main(names: Sequence[str]) -> str | int:
    seed = os.environ.setdefault("WEIR_SEED", "1")
    tests = test_jobs("address", "unit", sorted(path.stem for path in SYSTEM_TESTS.glob("test_*.py")))
    tests += test_jobs("thread", "threaded", THREADED_SYSTEM_TESTS) + short_fuzz_jobs()
    tests = [job for job in tests if not names or any(name in job.name for name in names)]
    if not tests:
        return f"no test's name holds {' or '.join(names)}"
    linters = [] if names else lint_jobs(files_under([ROOT]))
    print(f"WEIR_SEED={seed}: {len(tests)} test programs and {len(linters)} lint checks", flush=True)

    counts, failures = [], []
    for outcome in run_jobs(tests, fillers=linters):
        is_test = outcome.job in tests
        counts.append(count(outcome) if is_test else (0, int(not outcome.passed), 0))
        if counts[-1][1] > 0:
            failures.append(outcome.job.name)
        elif is_test:
            print(f"ok {outcome.job.name}: {counts[-1][0]} tests, {outcome.seconds:.1f} s", flush=True)
    if failures:
        print(f"failed with WEIR_SEED={seed}: {', '.join(failures)}")
    passed, failed, skipped = map(sum, zip(*counts))
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
