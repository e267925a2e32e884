"""Timing commands, and weighing them together with all the processes that they start."""

import os
import platform
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

SAMPLE_INTERVAL = 0.005


@dataclass(frozen=True)
class Job:
    """A command that must succeed, and what to do, untimed, before each run of it."""

    command: Sequence[str | Path]
    prepare: Callable[[], object] = lambda: None
    accepts: Callable[[str], bool] = lambda _output: True

    def seconds(self) -> float:
        self.prepare()
        start = time.perf_counter()
        done = subprocess.run(self.command, capture_output=True, text=True, check=False)
        elapsed = time.perf_counter() - start
        if done.returncode != 0 or not self.accepts(done.stdout):
            shown = " ".join(map(str, self.command))
            output = (done.stdout + done.stderr)[-2000:]
            raise SystemExit(f"`{shown}` failed with exit {done.returncode}:\n{output}")
        return elapsed

    def peak_megabytes(self) -> float:
        """The largest sum, over the processes alive at one time, of their peak resident sizes."""
        self.prepare()
        quiet, peak = subprocess.DEVNULL, 0
        with subprocess.Popen(
            self.command, stdout=quiet, stderr=quiet, start_new_session=True
        ) as process:
            while process.poll() is None:
                peak = max(peak, session_kilobytes(process.pid))
                time.sleep(SAMPLE_INTERVAL)
        return peak / 1024


def session_kilobytes(session: int) -> int:
    total = 0
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if os.getsid(int(pid)) == session:
                status = Path(f"/proc/{pid}/status").read_text()
                total += int(status.partition("VmHWM:")[2].split()[0])
        except (OSError, IndexError):
            continue  # It ended meanwhile.
    return total


def median_seconds(jobs: Sequence[Job], runs: int) -> list[float]:
    """Runs the jobs in turn, so that a change in the machine's load meets them all."""
    rounds = [[job.seconds() for job in jobs] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def first_line(command: Sequence[str | Path]) -> str:
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return output.splitlines()[0]


def machine() -> str:
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    cores = len(os.sched_getaffinity(0))
    return f"{model.strip(': ' + chr(9)) or platform.machine()}, {cores} cores"


class Table:
    """Prints Markdown rows as they are measured, and counts the targets that are missed."""

    def __init__(self) -> None:
        self.misses = 0
        print("| Measure | Figure | Target | |\n|---|---|---|---|", flush=True)

    def row(self, measure: str, figure: str, target: str = "", met: bool = True) -> None:
        self.misses += not met
        verdict = ("met" if met else "MISSED") if target else ""
        print(f"| {measure} | {figure} | {target} | {verdict} |", flush=True)
