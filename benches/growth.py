"""Measures how `gdt prove` grows with a design, and prints a Markdown table.

Each shape is proved from an empty cache, at its size and at a tenth of that. Exits 1 if a target is
missed.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from measure import median_seconds
from prove import Bench, open_bench
from shapes import SHAPES

QUICK_SECONDS = 2
MOST_GROWTH = 20
MOST_MEGABYTES = 500
TARGET = f"{QUICK_SECONDS} s or {MOST_GROWTH} times, and {MOST_MEGABYTES} MB"


def measure(bench: Bench, shape: Callable[[int], str], size: int) -> None:
    small = bench.cold(bench.write("small.gdt", shape(size // 10)))
    large = bench.cold(bench.write("large.gdt", shape(size)))
    short, long = median_seconds([small, large], bench.runs)
    peak = large.peak_megabytes()
    is_quick = long < QUICK_SECONDS or long <= MOST_GROWTH * short
    figure = f"{long:.2f} s, {long / short:.1f} times a tenth's, {peak:.0f} MB"
    bench.table.row(
        f"`{shape.__name__}` {size}", figure, TARGET, is_quick and peak < MOST_MEGABYTES
    )


def main() -> int:
    names = [shape.__name__ for shape in SHAPES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gdt", type=Path, help="a release build")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--runs", type=int, default=5, help="a time is the median of so many")
    options = parser.parse_args()
    with open_bench(options.gdt, options.runs) as bench:
        for shape, size in SHAPES.items():
            if shape.__name__ in options.only:
                measure(bench, shape, size)
    return 1 if bench.table.misses else 0


if __name__ == "__main__":
    sys.exit(main())
