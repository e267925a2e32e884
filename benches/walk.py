"""Instructions per action of generated controllers, a hand-written `match` and bonsai-bt."""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

from measure import Table, first_line, machine

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "benches/walker"
DESIGNS = {"grid": PACKAGE / "grid.gdt", "reach": ROOT / "examples/reach.gdt"}
SHORT, LONG = 1_000, 101_000


def build(gdt: Path) -> Path:
    for name, design in (DESIGNS | {"xml": PACKAGE / "walk.xml"}).items():
        subprocess.run([gdt, "build", design, "-o", PACKAGE / "generated" / name], check=True)
    return compile_walker([])


def compile_walker(flags: list[str]) -> Path:
    target = PACKAGE / "target"
    command = ["cargo", "build", "--release", "--target-dir", str(target), *flags]
    subprocess.run(command, cwd=PACKAGE, check=True)
    return target / "release/walker"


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gdt", type=Path)
    walker = build(parser.parse_args().gdt)
    print(f"{machine()}; {first_line(['rustc', '--version'])}\n")
    by_hand, bonsai = per_action(walker, "match"), per_action(walker, "bonsai")
    table = Table()
    table.row("Hand-written `match`", f"{by_hand:.1f}")
    table.row("bonsai-bt 0.14", f"{bonsai:,.0f}")
    for name in DESIGNS:
        cost = per_action(walker, name)
        figure = (
            f"{cost:.1f}: {cost / by_hand:.2f} times `match`, 1/{bonsai / cost:.0f} of bonsai-bt"
        )
        met = cost <= 1.5 * by_hand
        table.row(f"Generated from `{name}.gdt`", figure, "at most 1.5 times `match`", met)
    cost = per_action(walker, "xml")
    table.row("Generated from `walk.xml`", f"{cost:.0f}: 1/{bonsai / cost:.1f} of bonsai-bt")
    monitored = per_action(compile_walker(["--features", "grid/monitor"]), "grid")
    table.row("Generated from `grid.gdt`, with monitors", f"{monitored:.1f}")
    raise SystemExit(1 if table.misses else 0)


if __name__ == "__main__":
    main()
