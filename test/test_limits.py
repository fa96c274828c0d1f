"""What is far too large is refused by name, in less memory than reading it would take."""

import os
import subprocess

import pytest

from support.processes import installed

MEMORY_CAP_KIB = 1 << 20
HUGE = 16 << 30
LOG = "t,gx,gy,gz,ax,ay,az\n" + "".join(f"{n / 100},0,0,0,0,0,9.8\n" for n in range(5000))
ANGLES = "t,a,b,c\n" + "".join(f"{n / 100},0,1,0\n" for n in range(9000))
COMMENTS = "# A line.\n" * 10_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Files that begin well, and end in a line of 16 GB, which as a hole takes no disk."""
    folder = tmp_path_factory.mktemp("huge")
    (folder / "small.csv").write_text(LOG)
    for name, beginning in (("a.yaml", COMMENTS), ("log.csv", LOG), ("angles.csv", ANGLES)):
        (folder / name).write_text(beginning + "0" * 100_000)
        os.truncate(folder / name, HUGE)
    return folder


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("dh-chain check a.yaml", "limit of 2,000,000 characters"),
        ("dh-chain check log.csv", "limit of 2,000,000 characters"),
        ("imu-fusion fuse log.csv -o out.csv", "65,536 characters"),
        ("imu-fusion fuse small.csv --calibration a.yaml", "limit of 16,384 characters"),
        ("gyro-dynamics fit angles.csv", "65,536 characters"),
        ("gyro-dynamics simulate --duration 1e9 -o out.csv", "the limit is"),
        ("gyro-dynamics animate --duration 1e6 -o out.gif", "the limit is"),
    ],
)
def test_it_is_refused_under_a_cap_on_memory(folder, line, complaint):
    program, *arguments = line.split()
    command = [installed(program.replace("-", "_"), program), *arguments]
    capped = ["sh", "-c", f'ulimit -v {MEMORY_CAP_KIB} && exec "$@"', "sh", *command]
    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # Each thread reserves address space.
    result = subprocess.run(capped, cwd=folder, env=env, capture_output=True, text=True)
    assert result.returncode == 1
    assert complaint in result.stderr.splitlines()[-1]
    assert not list(folder.glob("out.*"))
