"""The cost of one action of a grid walk in each language, beside other ways to write it."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Table, first_line, machine
from walk_python import microseconds

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "benches/walker"
DESIGNS = {
    "grid": PACKAGE / "grid.gdt",
    "reach": ROOT / "examples/reach.gdt",
    "xml": PACKAGE / "walk.xml",
}
SHORT, LONG = 1_000, 101_000
MOST_RATIO = 1.15


def generate(gdt: Path, design: str, target: str) -> Path:
    folder = PACKAGE / "generated" / (design if target == "rust" else f"{design}_{target}")
    command: list[str | Path] = [gdt, "build", DESIGNS[design], "--target", target, "-o", folder]
    subprocess.run(command, check=True, capture_output=True)
    return folder


def compile_rust(flags: list[str]) -> Path:
    target = PACKAGE / "target"
    command = ["cargo", "build", "--quiet", "--release", "--target-dir", str(target), *flags]
    subprocess.run(command, cwd=PACKAGE, check=True)
    return target / "release/walker"


def compile_c(folder: Path, flags: list[str]) -> Path:
    sources = [PACKAGE / "walker.c", folder / "src/grid.c"]
    command: list[str | Path] = ["gcc", "-O2", *flags, "-I", folder / "include", *sources]
    subprocess.run([*command, "-o", folder / "walker"], check=True)
    return folder / "walker"


def instructions(walker: Path, variant: str, size: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "callgrind.out")
        tool = ["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={profile}"]
        subprocess.run([*tool, str(walker), variant, str(size)], check=True)
        return int(re.findall(r"^summary: (\d+)", profile.read_text(), re.MULTILINE)[0])


def per_action(walker: Path, variant: str) -> float:
    """The difference between two walks leaves out the program's start."""
    extra = instructions(walker, variant, LONG) - instructions(walker, variant, SHORT)
    return extra / (2 * (LONG - SHORT))


def compare(table: Table, name: str, cost: float, by_hand: float, has_target: bool = False) -> None:
    figure = f"{cost:,.1f} instructions, {cost / by_hand:.2f} times"
    met = not has_target or cost <= MOST_RATIO * by_hand
    table.row(name, figure, f"{MOST_RATIO} times" if has_target else "", met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gdt", type=Path)
    gdt = parser.parse_args().gdt
    tools = "; ".join(first_line([tool, "--version"]) for tool in ["rustc", "gcc", sys.executable])
    print(f"{machine()}; {tools}\n")
    table = Table()

    for design in DESIGNS:
        generate(gdt, design, "rust")
    walker = compile_rust([])
    by_hand = per_action(walker, "match")
    table.row("Rust, a hand-written `match`", f"{by_hand:.1f} instructions")
    compare(table, "Rust, from `grid.gdt`", per_action(walker, "grid"), by_hand, has_target=True)
    compare(table, "Rust, from `reach.gdt`", per_action(walker, "reach"), by_hand)
    compare(table, "Rust, from `walk.xml`", per_action(walker, "xml"), by_hand)
    compare(table, "Rust, bonsai-bt 0.14", per_action(walker, "bonsai"), by_hand)
    monitored = compile_rust(["--features", "grid/monitor"])
    compare(table, "Rust, from `grid.gdt`, with monitors", per_action(monitored, "grid"), by_hand)

    folder = generate(gdt, "grid", "c")
    walker = compile_c(folder, ["-flto"])
    by_hand = per_action(walker, "switch")
    table.row("C, a hand-written `switch`", f"{by_hand:.1f} instructions")
    compare(table, "C, from `grid.gdt`", per_action(walker, "grid"), by_hand, has_target=True)
    compare(table, "C, without `-flto`", per_action(compile_c(folder, []), "grid"), by_hand)

    sys.path.append(str(generate(gdt, "grid", "python")))
    peer, own = microseconds()
    table.row("Python, py_trees", f"{peer:.1f} µs")
    figure = f"{own:.2f} µs, {peer / own:.1f} times as fast"
    table.row("Python, from `grid.gdt`", figure, "10 times", peer >= 10 * own)
    raise SystemExit(1 if table.misses else 0)


if __name__ == "__main__":
    main()
