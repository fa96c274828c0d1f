"""What every compiled kernel must keep to."""

import ast
import re
import signal
import subprocess
import sys

import pytest

from gyrokin_core.jit import COMPILED
from support.data import ROOT

PLAIN = {"None", "bool", "int", "float", "tuple", "Vector", "Quaternion", "Matrix"}

INTERRUPTED = """
import signal
from dh_chain import Chain, Goal
from gyro_dynamics import PRESETS, Gyroscope, simulate

def interrupt(*_):
    raise KeyboardInterrupt

arm = Chain.load("panda")
goal = Goal((0.3, 0.1, 0.5))
signal.signal(signal.SIGALRM, interrupt)
for job in (
    lambda: simulate(Gyroscope(), PRESETS["precession"], [0.0, 5.0]),
    lambda: arm.solve([goal], base=arm.fk(arm.home, "base")),
):
    job()
    for attempt in range(200):
        try:
            signal.setitimer(signal.ITIMER_REAL, 1e-4 + 1e-5 * attempt)
            while True:
                job()
        except KeyboardInterrupt:
            pass
"""


def kernels_that_python_may_call():
    for path in sorted(ROOT.glob("src/*/*/**/*.py")):
        if "test" in path.relative_to(ROOT).parts:
            continue
        for node in ast.walk(ast.parse(path.read_text())):
            names = [ast.unparse(each) for each in getattr(node, "decorator_list", [])]
            if {"jit", "jit_lean"} & set(names):
                yield f"{path.name}: {node.name}", ast.unparse(node.returns)


def test_a_kernel_returns_no_object_that_numba_must_build_in_python():
    """A signal that arrives during a kernel is raised in that Python code, and numba crashes."""
    kernels = dict(kernels_that_python_may_call())
    assert len(kernels) > 30
    assert [name for name, kind in kernels.items() if set(re.findall(r"\w+", kind)) - PLAIN] == []


@pytest.mark.skipif(not COMPILED or not hasattr(signal, "SIGALRM"), reason="needs numba and POSIX")
def test_an_interrupt_at_any_moment_is_an_exception():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
