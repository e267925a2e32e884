"""Measures `gdt prove`, beside Why3 in the same run, and prints a Markdown table.

Every proof starts from an empty cache unless its row says otherwise. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import workloads
from measure import Job, Table, first_line, machine, median_seconds

MARS = Path(__file__).resolve().parent.parent / "tests/cases/team/mars.gdt"


@dataclass(frozen=True)
class Bench:
    gdt: Path
    folder: Path
    size: int
    runs: int
    table: Table

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text)
        return path

    def clear_cache(self) -> None:
        shutil.rmtree(os.environ["GDT_CACHE_DIR"], ignore_errors=True)

    def cold(self, design: Path, *flags: str) -> Job:
        return Job([self.gdt, "prove", design, *flags], prepare=self.clear_cache)

    def growth(self, what: str, small: str, large: str) -> None:
        jobs = [
            self.cold(self.write("small.gdt", small)),
            self.cold(self.write("large.gdt", large)),
        ]
        short, long = median_seconds(jobs, self.runs)
        figure = f"{short:.3f} s to {long:.3f} s: {long / short:.1f} times"
        measure = f"From {self.size // 10} to {self.size} {what}"
        self.table.row(measure, figure, "at most 15 times", long <= 15 * short)


@contextmanager
def open_bench(gdt: Path, runs: int, size: int = 0) -> Iterator[Bench]:
    """Says what is measured where, and gives gdt a cache of its own."""
    gdt = gdt.resolve()
    solver = json.loads(subprocess.check_output([gdt, "setup", "--format=json"]))
    os.environ["GDT_Z3"] = solver["path"]
    print(f"{first_line([gdt, '--version'])} with {solver['version']} on {machine()}\n")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GDT_CACHE_DIR"] = str(Path(folder, "cache"))
        yield Bench(gdt, Path(folder), size, runs, Table())


def why3(bench: Bench) -> None:
    config = bench.folder / "why3.conf"
    subprocess.run(["why3", "-C", config, "config", "detect"], capture_output=True, check=True)
    twin = bench.write("walks.mlw", workloads.why3_walks(bench.size))
    peer = Job(
        ["why3", "-C", config, "prove", "-P", "z3", twin],
        accepts=lambda output: output.count("Valid") == bench.size,
    )
    design = bench.write("walks.gdt", workloads.walks(bench.size))
    ours, alone = median_seconds([bench.cold(design), bench.cold(design, "--jobs=1")], bench.runs)
    theirs, row = peer.seconds(), bench.table.row
    versions = f"{first_line(['why3', '--version'])} with {first_line(['z3', '--version'])}"
    row(f"{bench.size} walks, {versions}, one run, one job", f"{theirs:.2f} s")
    row("The same, gdt with one job", f"{alone:.3f} s: {theirs / alone:.0f} times faster")
    figure = f"{ours:.3f} s: {theirs / ours:.0f} times faster"
    row("The same, gdt", figure, "at least 35 times", theirs >= 35 * ours)


def memory(bench: Bench) -> None:
    peak = bench.cold(bench.write("walks.gdt", workloads.walks(bench.size))).peak_megabytes()
    measure = f"{bench.size} walks, memory of gdt and its solvers"
    bench.table.row(measure, f"{peak:.0f} MB", "under 300 MB", peak < 300)


def edit(bench: Bench) -> None:
    cold = bench.cold(bench.write("walks.gdt", workloads.walks(bench.size)))
    edited = bench.write("edited.gdt", workloads.walks(bench.size, edited=True))
    # In each round the second job finds the cache as the first left it.
    first, again = median_seconds([cold, Job([bench.gdt, "prove", edited])], bench.runs)
    figure = f"{again:.3f} s after {first:.3f} s: {again / first:.1%}"
    measure = f"{bench.size} walks again, after an edit of one"
    bench.table.row(measure, figure, "under 10%", again < first / 10)


def agents(bench: Bench) -> None:
    bench.growth("agents", workloads.walks(bench.size // 10), workloads.walks(bench.size))


def sequences(bench: Bench) -> None:
    for shape, design in workloads.SEQUENCES.items():
        bench.growth(f"{shape} in a sequence", design(bench.size // 10), design(bench.size))


def trees(bench: Bench) -> None:
    tree = bench.write("tree.gdt", workloads.tour(100, as_tree=True))
    copies = bench.write("copies.gdt", workloads.tour(100, as_tree=False))
    used, copied = median_seconds([bench.cold(tree), bench.cold(copies)], bench.runs)
    figure = f"{used:.3f} s against {copied:.3f} s: {used / copied:.0%}"
    bench.table.row(
        "100 uses of a tree against 100 copies", figure, "at most 20%", used <= copied / 5
    )


def mars(bench: Bench) -> None:
    jobs = [bench.cold(MARS, f"--solver-seed={seed}") for seed in range(10)]
    times = median_seconds(jobs, bench.runs)
    figure = f"all proved, in {min(times):.2f} to {max(times):.2f} s"
    bench.table.row("mars.gdt under ten solver seeds", figure, "under 2 s", max(times) < 2)
    text = MARS.read_text().replace("decreases 2 - slips", "decreases slips - 1")
    script, wrong = '"$0" prove "$1"; test $? = 1', bench.write("wrong.gdt", text)
    refused = Job(["sh", "-c", script, bench.gdt, wrong], prepare=bench.clear_cache)
    [seconds] = median_seconds([refused], bench.runs)
    bench.table.row("mars.gdt with a wrong variant, refused with a run", f"{seconds:.2f} s")


PARTS = {part.__name__: part for part in [why3, memory, edit, agents, sequences, trees, mars]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gdt", type=Path, help="a release build")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--size", type=int, default=1000, help="agents, or steps of a sequence")
    parser.add_argument("--runs", type=int, default=5, help="a time is the median of so many")
    options = parser.parse_args()
    with open_bench(options.gdt, options.runs, options.size) as bench:
        for name in options.only:
            PARTS[name](bench)
    return 1 if bench.table.misses else 0


if __name__ == "__main__":
    sys.exit(main())
