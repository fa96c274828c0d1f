"""Compile the nodes' kernels into the cache, side by side, and their modules to bytecode."""

import compileall
import importlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

PACKAGES = ("dh_chain", "imu_fusion", "gyro_dynamics")


def warm(package: str) -> None:
    from gyrokin_core.jit import announce_compiling

    with announce_compiling(lambda message: print(f"{package}: {message}\n", end="", flush=True)):
        importlib.import_module(f"{package}.warm").warm()


if __name__ == "__main__":
    with ProcessPoolExecutor(len(PACKAGES)) as pool:
        list(pool.map(warm, PACKAGES))
    # Python would do this itself, but not where PYTHONDONTWRITEBYTECODE is set, as in containers.
    for package in (*PACKAGES, "gyrokin_core"):
        compileall.compile_dir(Path(__file__).parents[1] / "src" / package / package, quiet=2)
