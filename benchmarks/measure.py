"""Timing rivals fairly, and printing the result."""

import math
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

_REPORT_COST = """
import re, time
print(time.process_time(), re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def best_times(jobs: Mapping[str, Callable[[], object]], rounds: int = 7) -> dict[str, float]:
    """Each job's least CPU time in seconds. They take turns, so that noise hits all alike."""
    best = dict.fromkeys(jobs, math.inf)
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.thread_time()
            job()
            best[name] = min(best[name], time.thread_time() - start)
    return best


def process_cost(program: str, *arguments: object) -> tuple[float, float]:
    """CPU seconds and peak resident megabytes of a process of its own, start-up included."""
    command = [sys.executable, "-c", f"import sys\n{program}\n{_REPORT_COST}", *map(str, arguments)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    seconds, kibibytes = output.split()[-2:]
    return float(seconds), int(kibibytes) * 1024 / 1e6


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, floats to three significant digits."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
    print()


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores; "
        f"Python {platform.python_version()}, NumPy {version('numpy')}, numba {version('numba')}"
    )
