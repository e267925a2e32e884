"""How large controllers are: in lines, as a team grows, and on a Cortex-M0. And their printers."""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

from measure import Table, first_line
from shapes import pipeline

ROOT = Path(__file__).resolve().parent.parent
POLLING = ROOT / "tests/power/mowers/polling.gdt"
MOWERS = {"examples/garden_mower.gdt": "mower", "tests/power/mowers/polling.gdt": "mower"}
RELEASED_LINES = 4435
CODEGEN = ROOT / "crates/gdt-codegen"
MOST_PRINTER_LINES = 2500
M0 = ["clang", "--target=thumbv6m-none-eabi", "-mcpu=cortex-m0", "-ffreestanding", "-Oz", "-c"]


def build(gdt: Path, design: Path, target: str, folder: Path) -> Path:
    package = Path(tempfile.mkdtemp(dir=folder))
    flags = ["--unproved", "--target", target, "--name", "robot", "-o", str(package)]
    subprocess.run([gdt, "build", design, *flags], check=True, capture_output=True)
    return package


def on_m0(package: Path, agent: str, monitor: int) -> str:
    """All of the interface counts, whether or not a host calls it."""
    host = package / "host.c"
    host.write_text(f'#include "src/robot.c"\nrobot_{agent}_controller_t c; robot_environment_t e;')
    flags = [f"-DROBOT_MONITOR={monitor}", "-fstack-usage", str(host)]
    subprocess.run([*M0, *flags], cwd=package, check=True)
    sizes = subprocess.run(["llvm-size", "host.o"], cwd=package, capture_output=True, check=True)
    code, data, zeroed = map(int, sizes.stdout.splitlines()[1].split()[:3])
    frames = re.findall(r"\t(\d+)\t", (package / "host.su").read_text())
    return (
        f"{code:,} B of code, {data + zeroed:,} B of data, frames up to {max(map(int, frames))} B"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gdt", type=Path)
    gdt = parser.parse_args().gdt
    print(f"{first_line(['clang', '--version'])}\n")
    table = Table()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = build(gdt, POLLING, "rust", folder) / "src"
        lines = {it.name: it.read_text().count("\n") for it in sources.rglob("*.rs")}
        met = 2 * lines["mower.rs"] <= RELEASED_LINES
        table.row("`polling.gdt`, lines of `mower.rs`", f"{lines['mower.rs']:,}", "2,217", met)
        table.row("`polling.gdt`, lines of `src/`", f"{sum(lines.values()):,}")
        for target in ["rust", "c", "python"]:
            sizes = []
            for count in [30, 300]:
                (folder / "team.gdt").write_text(pipeline(count))
                files = build(gdt, folder / "team.gdt", target, folder).rglob("*")
                sizes.append(sum(it.stat().st_size for it in files if it.is_file()))
            figure = f"{sizes[1] / 1e6:.1f} MB, {sizes[1] / sizes[0]:.1f} times that of 30"
            table.row(f"300 agents in {target}", figure, "10 times", sizes[1] <= 10.5 * sizes[0])
        for design, agent in MOWERS.items():
            package = build(gdt, ROOT / design, "c", folder)
            table.row(f"`{design}` on a Cortex-M0", on_m0(package, agent, 0))
            table.row("The same with monitors", on_m0(package, agent, 1))
    for target in ["c", "python"]:
        paths = [it for part in ["src", "templates"] for it in (CODEGEN / part / target).iterdir()]
        total = sum(it.read_text().count("\n") for it in paths)
        name, limit = f"Lines of the {target} printer and its templates", MOST_PRINTER_LINES
        table.row(name, f"{total:,}", f"under {limit:,}", total < limit)
    raise SystemExit(1 if table.misses else 0)


if __name__ == "__main__":
    main()
