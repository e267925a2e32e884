"""Measures `gdt explore`, beside SPIN in the same run, and prints a Markdown table.

SPIN's verifier is compiled for safety only, with `-O2`. Exits 1 if a target is missed.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import Job, Table, first_line, machine, median_seconds

MODELS = Path(__file__).resolve().parent / "models"
CASES = MODELS.parent.parent / "tests/cases"
MARS = [str(CASES / "team/mars.gdt"), "--set=W=4", "--set=H=4"]
ROVER = [str(MODELS.parent.parent / "examples/rover.gdt"), "--set=ROCKS=7"]
ROBOTS = [str(MODELS / "robots.gdt"), "--set=N=4"]
POLLING = [str(CASES.parent / "power/mowers/polling.gdt")]


@dataclass(frozen=True)
class Bench:
    gdt: Path
    folder: Path
    runs: int
    table: Table

    def explore(self, *arguments: str) -> Job:
        return Job([self.gdt, "explore", *arguments], accepts=lambda output: "holds" in output)

    def states(self, design: list[str]) -> int:
        report = output_of([self.gdt, "explore", *design, "--format=json"])
        return int(json.loads(report)["states"])

    def memory_row(self, name: str, design: list[str], states: int) -> None:
        each = peak_bytes(self.explore(*design)) / states
        self.table.row(f"{name}: gdt's peak memory", f"{each:.1f} bytes a state", "32", each <= 32)


@dataclass(frozen=True)
class Spin:
    """The two halves of checking a model with SPIN."""

    build: Job
    search: Job

    @staticmethod
    def of(model: Path, folder: Path, defines: list[str], options: list[str]) -> "Spin":
        shutil.copy(model, folder / "model.pml")
        compile_pan = "cc -O2 -w -DSAFETY -DNOCLAIM -o pan pan.c"
        script = f'cd "$0" && spin "$@" -a model.pml && {compile_pan}'
        search = Job([folder / "pan", *options], accepts=is_complete)
        return Spin(Job(["sh", "-c", script, folder, *defines]), search)

    def states(self) -> int:
        found = re.search(r"(\S+) states, stored", output_of(list(self.search.command)))
        assert found, "SPIN did not say how many states it stored"
        return int(float(found[1]))


def is_complete(output: str) -> bool:
    return "errors: 0" in output and "too small" not in output and "not completed" not in output


def output_of(command: list[str | Path]) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def peak_bytes(job: Job) -> int:
    """The kernel's own high-water mark, which sampling could miss."""
    timed = ["/usr/bin/time", "--format=%M", *job.command]
    return 1024 * int(subprocess.run(timed, capture_output=True, check=True).stderr.split()[-1])


def robots(bench: Bench) -> None:
    spin, row = Spin.of(MODELS / "robots.pml", bench.folder, ["-DN=4"], []), bench.table.row
    jobs = [spin.build, spin.search, bench.explore(*ROBOTS, "--jobs=1"), bench.explore(*ROBOTS)]
    build, search, alone, ours = median_seconds(jobs, bench.runs)
    states, theirs = bench.states(ROBOTS), spin.states()
    row("Robots: states, gdt and SPIN", f"{states:,} and {theirs:,}", "equal", states == theirs)

    def rate(seconds: float) -> str:
        return f"{seconds:.2f} s: {states / seconds / 1e6:.2f} million states a second"

    row("Robots: SPIN, to compile the hand-written model", f"{build:.2f} s")
    row("Robots: SPIN's search", rate(search))
    row("Robots: gdt, end to end, one thread", rate(alone))
    row("Robots: gdt, end to end", rate(ours), "SPIN's search", ours <= search)
    row("Robots: SPIN's peak memory", f"{peak_bytes(spin.search) / theirs:.1f} bytes a state")
    bench.memory_row("Robots", ROBOTS, states)


def mars(bench: Bench) -> None:
    model = bench.folder / "mars.pml"
    output_of([bench.gdt, "export", *MARS, "--to=promela", "-o", model])
    spin = Spin.of(model, bench.folder, [], ["-m1000000"])
    jobs = [spin.build, spin.search, bench.explore(*MARS, "--jobs=1"), bench.explore(*MARS)]
    build, search, alone, ours = median_seconds(jobs, bench.runs)
    states, theirs, row = bench.states(MARS), spin.states(), bench.table.row
    row("Mars, 4 by 4: states", f"{states:,}", "over a million", states > 1_000_000)
    row("Mars: SPIN's states", f"{theirs:,}", "at most twice", theirs <= 2 * states)
    row("Mars: SPIN on the exported model", f"{build:.2f} s to compile, {search:.2f} s to search")
    row("Mars: gdt, end to end", f"{ours:.2f} s; {alone:.2f} s with one thread")
    ratio = (build + search) / ours
    row("Mars: gdt is faster, end to end", f"{ratio:.1f} times", "twice", ratio >= 2)
    row("Mars: SPIN's peak memory", f"{peak_bytes(spin.search) / theirs:.1f} bytes a state")
    bench.memory_row("Mars", MARS, states)


def polling(bench: Bench) -> None:
    jobs = [bench.explore(*POLLING, "--jobs=1"), bench.explore(*POLLING)]
    alone, ours = median_seconds(jobs, bench.runs)
    row = bench.table.row
    row("Polling mower: states", f"{bench.states(POLLING):,}")
    row("Polling mower: time", f"{ours:.2f} s; {alone:.2f} s with one thread", "30 s", ours < 30)
    row("Polling mower: peak memory", f"{peak_bytes(jobs[1]) / 2**20:.0f} MB")


def slicing(bench: Bench) -> None:
    for name in ["well_placed", "all_sent"]:
        asked = [*ROVER, f"--property={name}"]
        jobs = [bench.explore(*asked, "--no-slice"), bench.explore(*asked)]
        megabytes = [peak_bytes(job) / 2**20 for job in jobs]
        for measure, unit, (whole, part), least in [
            ("time", "s", median_seconds(jobs, bench.runs), 0.26),
            ("memory", "MB", megabytes, 0.33),
        ]:
            saved = 1 - part / whole
            figure = f"{whole:.3g} {unit} to {part:.3g} {unit}: {saved:.1%}"
            title = f"Rover, `{name}`: {measure} saved by slicing"
            bench.table.row(title, figure, f"over {least:.0%}", saved > least)


def small(bench: Bench) -> None:
    cases = [path for path in CASES.glob("*/*.gdt") if "// unbounded" not in path.read_text()]
    # A verdict, either one, is all that is asked here; the tests check that it is right.
    script = '"$0" explore "$1"; test $? -le 1'
    times = median_seconds([Job(["sh", "-c", script, bench.gdt, c]) for c in cases], bench.runs)
    seconds, slowest = max(zip(times, cases, strict=True))
    measure, figure = f"The slowest of {len(cases)} small designs", f"{seconds * 1000:.0f} ms"
    bench.table.row(measure, f"{figure}, `{slowest.name}`", "50 ms", seconds < 0.05)


PARTS = {"robots": robots, "mars": mars, "polling": polling, "slicing": slicing, "small": small}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gdt", type=Path, help="a release build")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--runs", type=int, default=5, help="a time is the median of so many")
    options = parser.parse_args()
    print(f"{machine()}; {first_line(['spin', '-V'])}\n")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.gdt.resolve(), Path(folder), options.runs, Table())
        for name in options.only:
            PARTS[name](bench)
    return 1 if bench.table.misses else 0


if __name__ == "__main__":
    sys.exit(main())
