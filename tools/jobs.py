"""Runs commands on every core, and shows the output of those that fail."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
JOB_TIMEOUT_S = 600


@dataclass(frozen=True)
class Job:
    name: str
    command: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)
    folder: Path = ROOT
    timeout_s: int | None = JOB_TIMEOUT_S


@dataclass(frozen=True)
class Outcome:
    job: Job
    passed: bool
    output: str
    seconds: float


def fixed_addresses() -> list[str]:
    """A command prefix, where allowed. GCC 12's sanitizers crash at start under some kernels' address randomisation."""
    prefix = ["setarch", "--addr-no-randomize"]
    return prefix if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0 else []


class Running:
    """A job in a process group of its own, so that the servers it starts end with it."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.started = time.monotonic()
        self.log = tempfile.TemporaryFile("w+", errors="replace")
        self.process = subprocess.Popen(job.command, cwd=job.folder, env={**os.environ, **job.environment},
                                        stdin=subprocess.DEVNULL, stdout=self.log, stderr=self.log,
                                        start_new_session=True)

    def is_over(self) -> bool:
        late = self.job.timeout_s is not None and time.monotonic() - self.started > self.job.timeout_s
        return late or self.process.poll() is not None

    def finish(self) -> Outcome:
        note = f"\nstopped after {self.job.timeout_s} s\n" if self.process.poll() is None else ""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        passed = self.process.wait() == 0
        with self.log:
            self.log.seek(0)
            return Outcome(self.job, passed, self.log.read() + note, time.monotonic() - self.started)


def run_jobs(jobs: Sequence[Job], fillers: Sequence[Job] = ()) -> Iterator[Outcome]:
    """Starts the jobs in order, and yields each outcome as it comes.

    Fillers use the time that the jobs leave idle. Once they are used up, one more job at a time does.
    """
    lanes = [list(jobs), [replace(job, command=["nice", "-n", "19", *job.command], timeout_s=None) for job in fillers]]
    members = [{id(job) for job in lane} for lane in lanes]
    running: list[Running] = []
    try:
        while any(lanes) or running:
            width = len(os.sched_getaffinity(0)) + (bool(fillers) and not lanes[1])
            for waiting, own in zip(lanes, members):
                while waiting and sum(id(each.job) in own for each in running) < width:
                    running.append(Running(waiting.pop(0)))
            time.sleep(0.01)
            for over in [each for each in running if each.is_over()]:
                running.remove(over)
                outcome = over.finish()
                if not outcome.passed:
                    print(f"FAILED {outcome.job.name}\n{outcome.output}", flush=True)
                yield outcome
    finally:
        for each in running:
            each.finish()
