"""Times `gdt count` on uniform trees and on designs of 10,000 nodes, beside plain Python."""

import argparse
import itertools
import json
import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import Job, Table, machine, median_seconds

NODES = 10_000


def by_formulas(j: int, k: int, actions: int, depth: int) -> tuple[int, int]:
    """Equations (3) to (8) of Winikoff and Cranefield: the successes and the failures."""
    plan, goal = (1, actions), (0, 0)
    for layer in range(depth):
        if layer:
            earlier = sum(goal[0] ** i for i in range(k))
            plan = (goal[0] ** k, actions + (goal[1] + actions * goal[0]) * earlier)
        tries = sum(plan[1] ** (i - 1) * math.perm(j, i) for i in range(1, j + 1))
        goal = (plan[0] * tries, math.factorial(j) * plan[1] ** j)
    return goal


def nested(nodes: int, width: int, names: Iterator[int], operator: str = "or") -> str:
    """At least so many nodes, in layers of `or` and `seq_and`, with a goal on each."""
    if nodes <= 2:
        return "do a;" * max(nodes, 1)
    inner = "seq_and" if operator == "or" else "or"
    share = -(-(nodes - 2) // width)
    children = " ".join(nested(share, width, names, inner) for _ in range(min(width, nodes - 2)))
    return f"goal g{next(names)}: true {operator} {{ {children} }}"


def designs() -> dict[str, str]:
    roots = {
        "nested `or` and `seq_and`, three wide": nested(NODES, 3, itertools.count()),
        "the same, 64 wide": nested(NODES, 64, itertools.count()),
        "one sequence of retries": "seq_and {" + "seq_or { do a; do a; }" * (NODES // 3) + "}",
    }
    action = "action a { gpf true; fails with probability 0.01; }"
    return {name: f"agent A {{ {action} behaviour {{ {root} }} }}" for name, root in roots.items()}


def uniform(gdt: Path, table: Table, runs: int, depth: int, target: float | None) -> None:
    expected = [str(count) for count in by_formulas(3, 3, 1, depth)]

    def agrees(output: str) -> bool:
        return [json.loads(output)[side] for side in ("successes", "failures")] == expected

    ours = Job([gdt, "count", f"--uniform=3,3,1,{depth}", "--format=json"], accepts=agrees)
    peer = Job([sys.executable, __file__, gdt, f"--formulas={depth}"])
    seconds, python = median_seconds([ours, peer], runs)
    measure = f"`--uniform 3,3,1,{depth}`, {len(expected[1]):,} digits"
    figure = f"{seconds * 1000:.0f} ms; Python {python * 1000:.0f} ms"
    table.row(measure, figure, f"{target} s" if target else "", seconds < (target or math.inf))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gdt", type=Path, help="a release build")
    parser.add_argument("--runs", type=int, default=5, help="a time is the median of so many")
    parser.add_argument("--formulas", type=int, help="be the peer, for a tree of this depth")
    options = parser.parse_args()
    sys.set_int_max_str_digits(0)
    if options.formulas:
        print(*by_formulas(3, 3, 1, options.formulas))
        return 0
    print(f"{machine()}\n")
    gdt, table = options.gdt.resolve(), Table()
    uniform(gdt, table, options.runs, 5, 1)
    uniform(gdt, table, options.runs, 6, None)
    split = Job([gdt, "count", "--uniform=3,3,1,5", "--max-failures=100"])
    [seconds] = median_seconds([split], options.runs)
    table.row("`--uniform 3,3,1,5 --max-failures 100`", f"{seconds * 1000:.0f} ms")
    refusal = Job(["sh", "-c", '"$0" count --uniform 3,3,1,30; test $? -eq 2', gdt])
    [seconds] = median_seconds([refusal], options.runs)
    table.row("Refusing `--uniform 3,3,1,30`", f"{seconds * 1000:.0f} ms", "0.1 s", seconds < 0.1)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in designs().items():
            path = Path(folder, "design.gdt")
            path.write_text(text)
            nodes = sum(text.count(word) for word in ("do ", "goal ", "or {", "and {"))
            [seconds] = median_seconds([Job([gdt, "count", path])], options.runs)
            table.row(f"{nodes:,} nodes: {name}", f"{seconds * 1000:.0f} ms", "1 s", seconds < 1)
    return 1 if table.misses else 0


if __name__ == "__main__":
    sys.exit(main())
