"""Time and peak memory of `dh-chain` and `gyro-dynamics`, on a large job and on ten times that."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import print_table, process_cost

CHAIN, GYRO = (
    f"from {package}.cli import main; assert main(sys.argv[1:]) == 0"
    for package in ("dh_chain", "gyro_dynamics")
)


def write_snake(path: Path, links: int) -> Path:
    rows = (
        f"- {{name: j{n}, type: revolute, a: {1 / links}, alpha: {(-1) ** n * 90}}}\n"
        for n in range(links)
    )
    path.write_text(f"convention: standard\nunits: {{angle: deg}}\nlinks:\n{''.join(rows)}")
    return path


def jobs(folder: Path, times: int) -> Iterator[tuple[str, str, list[object]]]:
    """Each job's title, program and arguments. The fit reads what the job before it wrote."""
    links, motion = 1000 * times, folder / "motion.csv"
    chain = write_snake(folder / "snake.yaml", links)
    yield f"`dh-chain check`, {links:,} links", CHAIN, ["check", chain]
    yield f"`dh-chain ik`, {links:,} links", CHAIN, ["ik", chain, "--xyz", 0.3, 0.4, 0.2]
    for seconds in (600 * times, 5 * times):
        simulate: list[object] = ["simulate", "--duration", seconds, "-o", motion]
        yield f"`gyro-dynamics simulate`, {seconds:,} s", GYRO, simulate
    yield f"`gyro-dynamics fit`, {seconds} s", GYRO, ["fit", motion]


def costs(times: int) -> list[tuple[str, float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        todo = jobs(Path(folder), times)
        return [(title, *process_cost(program, *words)) for title, program, words in todo]


def main() -> None:
    costs(1)  # Fills the kernel cache.
    pairs = zip(costs(1), costs(10), strict=True)
    print_table(["Job", "CPU s", "Peak MB"], (row for pair in pairs for row in pair))
