"""Proves the unannotated designs of tests/power, beside the tree proof alone, in CPU seconds."""

import argparse
import contextlib
import ctypes
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import Table, machine

DESIGNS = Path(__file__).resolve().parent.parent / "tests" / "power"
EXAMPLES = DESIGNS.parent.parent / "examples"
PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Result:
    design: Path
    seconds: float
    is_right: bool
    methods: list[str]


def children_seconds() -> float:
    """Of every process that has ended, the solvers that outlived their gdt included."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def expected_faults(design: Path) -> set[str]:
    return set(design.read_text().splitlines()[0].split()[3:])


def prove(gdt: Path, design: Path, flags: list[str]) -> Result:
    before = children_seconds()
    command = [str(gdt), "prove", str(design), "--no-cache", "--format=json", *flags]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    seconds = children_seconds() - before
    expected = expected_faults(design)
    found = {fault["kind"] for fault in report["faults"]}
    is_right = bool(found & expected) if expected else report["verdict"] == "proved"
    return Result(design, seconds, is_right, [used["method"] for used in report["methods"]])


def mowers(gdt: Path, table: Table) -> None:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"GDT_CACHE_DIR": cache}
        for name, how, most in [
            ("mower", "from an empty cache", 0.48),
            ("mower", "again", 0.16),
            ("garden_mower", "from an empty cache", 5),
        ]:
            before, design = children_seconds(), EXAMPLES / f"{name}.gdt"
            subprocess.run([gdt, "prove", design], capture_output=True, check=True, env=environment)
            seconds = children_seconds() - before
            table.row(f"`{name}.gdt` {how}", f"{seconds:.2f} s", f"{most} s", seconds < most)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gdt", type=Path)
    parser.add_argument("--each", action="store_true", help="give a row to each design")
    parser.add_argument("--no-peer", action="store_true", help="leave out the tree proof alone")
    arguments = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    print(machine() + "\n")
    table, results = Table(), []
    for design in sorted(DESIGNS.rglob("*.gdt")):
        result = prove(arguments.gdt, design, [])
        results.append(result)
        if arguments.each or not result.is_right:
            figure = f"{result.seconds:.2f} s, {' and '.join(result.methods) or 'no proof'}"
            table.row(design.stem, figure, "its verdict", result.is_right)

    right = sum(result.is_right for result in results)
    table.row("Proved, or refuted by a run", f"{right} of {len(results)}")
    median = statistics.median(result.seconds for result in results)
    table.row("The median", f"{median:.2f} s", "0.5 s", median < 0.5)
    slowest = max(results, key=lambda result: result.seconds)
    figure = f"{slowest.seconds:.2f} s, {slowest.design.stem}"
    table.row("The slowest", figure, "10 s", slowest.seconds < 10)
    for result in results:
        if result.design.parent.name == "mowers" and expected_faults(result.design):
            figure = f"{result.seconds:.2f} s"
            table.row(f"Refuting {result.design.stem}", figure, "2 s", result.seconds < 2)
    mowers(arguments.gdt, table)
    if not arguments.no_peer:
        alone = [prove(arguments.gdt, result.design, ["--method=tree"]) for result in results]
        right = sum(result.is_right for result in alone)
        table.row("With `--method tree`", f"{right} of {len(alone)}")
    return table.misses


if __name__ == "__main__":
    sys.exit(main())
