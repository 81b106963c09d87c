"""Runs the libFuzzer programs; `./run fuzz` builds for it.   usage: fuzz.py [SECONDS [NAME...]]"""

import os
import shutil
import sys
from collections.abc import Sequence

from jobs import ROOT, Job, fixed_addresses, run_jobs

BUILD = ROOT / "build" / "fuzz"
SEEDS = ROOT / "tests" / "fuzz"
SHORT_RUN = "-runs=4000"


def fuzz_job(name: str, length: str, fresh: bool) -> Job:
    """A line of NAME.seeds is one input, with the escapes of Python's bytes. A long run keeps the inputs it finds."""
    corpus = BUILD / ("short" if fresh else "corpus") / name
    if fresh:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, line in enumerate((SEEDS / f"{name}.seeds").read_bytes().splitlines()):
        (corpus / f"seed-{number}").write_bytes(line.decode("unicode_escape").encode("latin-1"))
    options = [length, f"-seed={os.environ.get('WEIR_SEED', '1')}", "-timeout=25", "-verbosity=0",
               "-print_final_stats=1", f"-artifact_prefix={BUILD}/{name}-"]
    return Job(f"fuzz {name}", [*fixed_addresses(), BUILD / "tests" / "fuzz" / f"{name}_fuzz", *options, corpus],
               timeout_s=None)


def fuzzer_names() -> list[str]:
    return sorted(path.stem for path in SEEDS.glob("*.seeds"))


def short_fuzz_jobs() -> list[Job]:
    return [fuzz_job(name, SHORT_RUN, fresh=True) for name in fuzzer_names()]


def main(arguments: Sequence[str]) -> str | int:
    seconds, names = (arguments or ["600"])[0], arguments[1:] or fuzzer_names()
    if not seconds.isdigit() or int(seconds) == 0 or not set(names) <= set(fuzzer_names()):
        return f"usage: ./run fuzz [SECONDS [NAME...]], where a NAME is one of: {' '.join(fuzzer_names())}"
    failed = False
    for outcome in run_jobs([fuzz_job(name, f"-max_total_time={seconds}", fresh=False) for name in names]):
        failed = failed or not outcome.passed
        if outcome.passed:
            print(f"ok {outcome.job.name}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
