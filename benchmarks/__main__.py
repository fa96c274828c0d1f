"""Run the named benchmarks, or all that take minutes only, each in a process of its own."""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import machine

SLOW = ("load",)


def main() -> int:
    sources = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    available = [path.stem for path in sources if "\ndef main(" in path.read_text()]
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(available))
    names = parser.parse_args().names or [name for name in available if name not in SLOW]
    if unknown := set(names) - set(available):
        parser.error(f"no benchmark {', '.join(unknown)}; there are {', '.join(available)}")

    print(machine())
    failed = False
    for name in names:
        print(f"\n## {name}\n", flush=True)
        program = f"from benchmarks.{name} import main; main()"
        failed |= subprocess.run([sys.executable, "-c", program], check=False).returncode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
