"""Logs as devices write them give their right reading, and rows that are left out are counted."""

import json
import re
import struct

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gyrokin_core.errors import InputError
from imu_fusion import Filter
from imu_fusion.cli import main
from imu_fusion.recordings import Overrides, Recording
from imu_fusion.samples.readings import Samples
from support.data import imu_data
from support.imu_files import HEADER, save_log
from support.tumble import degrees_off, tumble

T, GYR, ACC, MAG, _ = tumble(30.0)
LAYOUTS = (
    "gyroflow_accel_in_g.gcsv",
    "microstrain.csv",
    "movella_dot.csv",
    "px4",
    "raw_and_smooth.csv",
    "repeated_rows.csv",
    "rollrate_gps_time.csv",
    "sec_nsec.csv",
    "two_imus_one_topic.bag",
    "vectornav.txt",
    "ximu3",
)


def samples_of(*paths, **overrides):
    recording = Recording(paths, Overrides(**overrides))
    assert not recording.obstacle
    return Samples.joined(recording.samples())


def assert_is_the_motion(samples):
    np.testing.assert_allclose(samples.times - samples.times[0], T, atol=1e-6)
    np.testing.assert_allclose(
        np.hstack([samples.gyr, samples.acc]), np.hstack([GYR, ACC]), 0, 1e-4
    )


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_makers_layout(name):
    expected = json.loads(imu_data("logs/expected.json").read_text())[name]
    samples = samples_of(imu_data(f"logs/{name}"), rate=40.0 if "flags" in expected else None)
    assert len(samples.dt) == pytest.approx(expected["samples"], abs=1)
    assert 1 / np.median(samples.dt) == pytest.approx(expected["rate_hz"], rel=0.01)
    assert np.isfinite(samples.mag).any() == expected["magnetometer"]
    final = Filter().estimate(samples).quaternions_wxyz[-1]
    pair = (Rotation.from_quat(np.roll(each, -1)) for each in (final, expected["final_quat_wxyz"]))
    assert degrees_off(*pair) < expected.get("degrees", 2.0)


def test_a_rotated_log_is_one_recording(tmp_path):
    parts = np.array_split(np.column_stack([T, GYR, ACC, MAG]), 3)
    for name, rows in zip(("imu_9.csv", "imu_10.csv", "imu_11.csv"), parts, strict=True):
        save_log(tmp_path / name, HEADER, rows)
    assert_is_the_motion(samples_of(tmp_path))
    assert_is_the_motion(samples_of(*sorted(tmp_path.iterdir())))


def test_a_prefix_on_every_heading_units_in_cells_and_a_power_cut(tmp_path):
    heading = ",".join(f"robot1/base.{name}" for name in HEADER.split(","))
    path = save_log(tmp_path / "log.csv", heading, T, GYR, ACC, MAG, style=["%g s"] + ["%.9g"] * 9)
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join([*lines[:900], "\0" * 4096, *lines[900:]]))
    assert_is_the_motion(samples_of(path))


def test_logs_that_were_joined_are_each_read_by_their_own_header(tmp_path):
    first = save_log(tmp_path / "a", "t,gx,gy,gz,ax,ay,az", T[:900], GYR[:900], ACC[:900])
    second = save_log(tmp_path / "b", "t,ax,ay,az,gx,gy,gz", T[900:], ACC[900:], GYR[900:])
    (tmp_path / "log.csv").write_text(first.read_text() + second.read_text())
    assert_is_the_motion(samples_of(tmp_path / "log.csv"))


def test_an_unlabelled_tick_is_found_by_how_gravity_turns(tmp_path):
    path = save_log(tmp_path / "log.csv", HEADER, np.round(T * 1e4) + 12345, GYR, ACC, MAG)
    assert_is_the_motion(samples_of(path))


@pytest.mark.parametrize("zero", [32768, 2048])
def test_unsigned_counts(tmp_path, zero):
    counts = np.round(np.hstack([GYR * 500, ACC * 100]))
    path = save_log(tmp_path / "log.csv", HEADER[:-9], T, counts + zero)
    units = {"gyro_unit": "0.002rad/s", "accel_unit": "0.01m/s^2"}
    samples = samples_of(path, **units, count_zero=None if zero == 32768 else zero)
    np.testing.assert_allclose(np.hstack([samples.gyr * 500, samples.acc * 100]), counts, atol=1e-6)


def test_a_file_for_each_take_of_an_accelerometer_alone(tmp_path):
    for name, rows in (("face_down", slice(1500)), ("face_up", slice(1500, None))):
        save_log(tmp_path / f"{name}.csv", "t,ax,ay,az", T[:1500], ACC[rows])
    with pytest.raises(InputError, match=r"could be .*face_down.* or .*face_up"):
        samples_of(tmp_path, require_gyro=False)
    samples = samples_of(tmp_path, require_gyro=False, join_takes=True, check_input=False)
    np.testing.assert_allclose(samples.acc, ACC, atol=1e-6)
    assert not samples.gyr.any()


def test_a_header_with_a_name_too_many_is_refused_until_the_columns_are_numbered(tmp_path):
    save_log(tmp_path / "imu.csv", HEADER[:-9], T, GYR, ACC)
    save_log(tmp_path / "mag.csv", "t,id,x,y,z", T, MAG)
    with pytest.raises(
        InputError, match=r"mag\.csv: its header has 5 names, but its rows 4.*--mag"
    ):
        samples_of(tmp_path)
    np.testing.assert_allclose(samples_of(tmp_path, mag="mag.csv:2,3,4", time="1").mag, MAG, 1e-6)


def test_a_ulog(tmp_path):
    pytest.importorskip("pyulog")

    def message(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    layout = b"sensor_combined:uint64_t timestamp;float[3] gyro_rad;float[3] accelerometer_m_s2;"
    parts = [b"ULog\x01\x12\x35\x01" + bytes(8), message(b"F", layout)]
    parts.append(message(b"A", bytes(3) + b"sensor_combined"))
    for time, gyr, acc in zip(T, GYR, ACC, strict=True):
        parts.append(message(b"D", struct.pack("<HQ6f", 0, round(1e6 * (time + 9)), *gyr, *acc)))
    (tmp_path / "flight.ulg").write_bytes(b"".join(parts))
    assert_is_the_motion(samples_of(tmp_path / "flight.ulg"))
    (tmp_path / "flight.ulg").write_bytes(b"not a log at all")
    with pytest.raises(InputError, match=r"flight\.ulg"):
        samples_of(tmp_path / "flight.ulg")


@pytest.mark.parametrize("hole", ["nan", ""])
def test_rows_whose_gyro_is_missing_are_counted(tmp_path, capsys, hole):
    gyr = np.where(T[:, None] < 15.0, GYR, np.nan)
    path = save_log(tmp_path / "log.csv", HEADER, T, gyr, ACC, MAG)
    path.write_text(path.read_text().replace("nan", hole))
    assert "1,500" in problems_of(path, capsys)


@pytest.mark.parametrize("short", ["Gyroscope", "Accelerometer"])
def test_a_sensors_file_that_ends_early_is_named(tmp_path, capsys, short):
    for name, values in (("Gyroscope", GYR), ("Accelerometer", ACC)):
        rows = slice(1500 if name == short else None)
        save_log(tmp_path / f"{name}.csv", "time,x,y,z", T[rows], values[rows])
    assert re.search(r"1,[45]\d\d", problems_of(tmp_path, capsys))


def problems_of(path, capsys):
    assert main(["check", "--strict", str(path)]) == 3
    return capsys.readouterr().out


def test_a_stated_unit_that_is_not_known_is_refused(tmp_path):
    header = "t,gx (rps),gy (rps),gz (rps),ax,ay,az"
    rows = np.column_stack([T, GYR / (2 * np.pi), ACC])
    np.savetxt(tmp_path / "log.csv", rows, delimiter=",", header=header, comments="")
    with pytest.raises(InputError, match="unknown unit 'rps'; give --gyro-unit"):
        samples_of(tmp_path / "log.csv")
    assert_is_the_motion(samples_of(tmp_path / "log.csv", gyro_unit="rev/s"))
