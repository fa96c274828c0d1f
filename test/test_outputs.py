"""No command replaces a user's data, and each replaces its own earlier output."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from dh_chain.cli import main as dh_chain
from gyro_dynamics.cli import main as gyro_dynamics
from gyrokin_core.io.bags import IMU, header, write_bag
from imu_fusion.cli import main as imu_fusion
from support.data import ROOT

COMMANDS = {"dh-chain": dh_chain, "gyro-dynamics": gyro_dynamics, "imu-fusion": imu_fusion}
SIMULATE = "gyro-dynamics simulate --duration 0.1"


def run(line):
    program, *words = line.split()
    return COMMANDS[program](words)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("logs").mkdir()
    rows = np.column_stack([np.arange(50) / 100, np.tile([0, 0, 0.01, 0, 0, 9.81], (50, 1))])
    for name in ("run1.csv", "run2.csv", "logs/run.csv"):
        np.savetxt(name, rows, delimiter=",", header="t,gx,gy,gz,ax,ay,az", comments="")
    for name in ("recording", "other.mcap"):
        with write_bag(name) as bag:
            for time_ns in range(10**9, 2 * 10**9, 10**7):
                reading = {"header": header(time_ns, "imu"), "linear_acceleration": (0, 0, 9.81)}
                bag.write("/imu/data", IMU, time_ns, reading)
    for name in ("arm.yaml", "arm2.yaml"):
        shutil.copy(ROOT / "config" / "chains" / "ur5.yaml", name)
    Path("robot.urdf").write_text('<robot name="mine"><link name="base"/></robot>')
    Path("photo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(100))
    Path("alias.csv").symlink_to("run2.csv")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("imu-fusion fuse recording/metadata.yaml -o recording/recording.mcap --force", "input"),
        ("imu-fusion fuse recording -o recording/recording.mcap --force", "input"),
        ("imu-fusion calibrate recording/recording.mcap -o recording/metadata.yaml", "input"),
        ("imu-fusion fuse logs -o logs/run.csv --force", "input"),
        ("imu-fusion fuse run2.csv -o alias.csv --force", "input"),
        ("imu-fusion fuse -o run1.csv run2.csv", "--force"),
        ("imu-fusion fuse run1.csv -o other.mcap", "--force"),
        ("imu-fusion fuse run1.csv -o recording/recording.mcap", "--force"),
        ("imu-fusion fuse run1.csv -o recording --force", "exists"),
        ("imu-fusion fuse run1.csv --plot photo.png", "--force"),
        ("imu-fusion calibrate run1.csv -o other.mcap --force", "must end in .yaml"),
        ("imu-fusion calibrate run1.csv -o arm.yaml", "--force"),
        ("dh-chain urdf arm.yaml -o arm2.yaml --force", "must end in .urdf"),
        ("dh-chain urdf arm.yaml -o robot.urdf", "--force"),
        ("dh-chain plot arm.yaml -o photo.png", "--force"),
        (f"{SIMULATE} -o run1.csv", "--force"),
        (f"{SIMULATE} -o arm.yaml --force", "must end in .csv"),
        (f"{SIMULATE} --bag other.mcap", "--force"),
        (f"{SIMULATE} -o new.csv --plot missing/plot.png", "no such folder"),
    ],
)
def test_a_users_file_is_left_as_it_was(capsys, line, cause):
    before = contents()
    assert run(line) == 1
    assert cause in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        "imu-fusion fuse run1.csv -o out.csv --plot out.png",
        "imu-fusion fuse run1.csv -o out.mcap --plot out.pdf",
        "imu-fusion fuse run1.csv -o out.db3 --algorithm slerp",
        "imu-fusion fuse logs -o logs/out.csv",
        "dh-chain plot arm.yaml -o out.pdf",
        "dh-chain plot arm.yaml -o out.svg",
        f"{SIMULATE} -o out.csv --bag out.mcap",
    ],
)
def test_a_command_can_be_run_again(line):
    assert [run(line), run(line)] == [0, 0]


@pytest.mark.parametrize("line", ["urdf arm.yaml -o out.urdf", "table arm.yaml -o out.yaml"])
def test_a_file_that_people_edit_is_replaced_only_by_force(capsys, line):
    assert [run(f"dh-chain {line}") for _ in range(2)] == [0, 1]
    assert "may have been edited" in capsys.readouterr().err
    assert run(f"dh-chain {line} --force") == 0


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_another_plot_is_not_replaced(suffix):
    Figure().savefig(f"thesis.{suffix}")
    assert run(f"{SIMULATE} -o top.csv --plot top.{suffix}") == 0
    before = contents()
    assert [run(f"dh-chain plot ur5 -o {name}.{suffix}") for name in ("thesis", "top")] == [1, 1]
    assert contents() == before


def test_a_table_of_the_first_release_is_replaced():
    released = "t,qw,qx,qy,qz,roll_deg,pitch_deg,yaw_deg,tilt_sigma_deg,heading_sigma_deg\n"
    Path("out.csv").write_text(released + "0,1,0,0,0,0,0,0,1,1\n")
    assert run("imu-fusion fuse run1.csv -o out.csv") == 0
    assert len(Path("out.csv").read_text().splitlines()) == 51


def test_force_replaces_another_file():
    assert run("imu-fusion fuse run1.csv -o run2.csv --force") == 0
    assert Path("run2.csv").read_text().startswith("t,qw,qx,qy,qz")
