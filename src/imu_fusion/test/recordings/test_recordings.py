"""Columns, clocks and units are found, whatever wrote the recording."""

import numpy as np
import pytest

from gyrokin_core.errors import InputError
from gyrokin_core.io.bags import IMU, write_bag
from imu_fusion.recordings import Overrides, Recording
from imu_fusion.recordings.merging import merged
from imu_fusion.samples.readings import RATES, STAMP, Samples, blank
from support.imu_files import HEADER, imu_fields, save_bag, save_log, stamps_ns
from support.tumble import GRAVITY, tumble

MOTION = tumble()
T, GYR, ACC, MAG, _ = MOTION
G = GRAVITY[2]


def read(path, **overrides):
    recording = Recording([path], Overrides(**overrides))
    return Samples.joined(recording.samples()), recording.report


def assert_is_the_motion(samples, mag=MAG):
    np.testing.assert_allclose(samples.times - samples.times[0], T, atol=1e-6)
    np.testing.assert_allclose(samples.gyr, GYR, atol=1e-6)
    np.testing.assert_allclose(samples.acc, ACC, atol=1e-4)
    np.testing.assert_allclose(samples.mag, mag * np.ones_like(MAG), atol=1e-10)


def axes(*patterns):
    return ",".join(pattern.format(a, a.upper()) for pattern in patterns for a in "xyz")


@pytest.mark.parametrize(
    ("names", "scales"),
    [
        (("g{0}", "a{0}", "m{0}"), (1, 1, 1)),
        (("g{0}", "a{0}", "m{0}"), (180 / np.pi, 1 / G, 1)),
        (("Gyro {1} (°/s)", "Accel {1} [mg]", "Mag {1} (µT)"), (180 / np.pi, 1000 / G, 1e6)),
        (("gyr_{0}_dps", "acc_{0}_m_s2", "mag_{0}_gauss"), (180 / np.pi, 1, 1e4)),
        (("w_RS_S_{0} [rad s^-1]", "a_RS_S_{0} [m s^-2]", "B{0}"), (1, 1, 1)),
        (("angular_velocity.{0}", "linear_acceleration.{0}", "magnetic_field.{0}"), (1, 1, 1)),
        (("rotationRate{1}", "gF{0}", "compass {1}-axis"), (1, 1 / G, 1)),
        (("{0}gyro", "{0}acc", "{0}mag"), (1, 1, 1)),
        (("/world/imu/w/{0}", "/world/imu/a/{0}", "/world/imu/m/{0}"), (1, 1, 1)),
        (("BaseW{0}", "BaseA{0}", "BaseM{0}"), (1, 1, 1)),
    ],
)
def test_sensors_and_units_are_found(tmp_path, names, scales):
    readings = [values * scale for values, scale in zip((GYR, ACC, MAG), scales, strict=True)]
    columns = np.column_stack([T, *readings])[:, ::-1]
    heading = ",".join(f"time,{axes(*names)}".split(",")[::-1])
    assert_is_the_motion(read(save_log(tmp_path / "log.csv", heading, columns))[0])


@pytest.mark.parametrize(
    ("heading", "ticks"),
    [
        ("timestamp", T * 1e3 + 5000),
        ("timestamp", T * 1e9 + 1.7e18),
        ("time_us", T * 1e6),
        ("micros", (np.round(T * 1e6) - 1e6) % 2**32),
        ("sec,nanosec", np.column_stack(divmod(np.round(T * 1e9), 1e9))),
        ("stamp/nanosec,stamp/sec", np.column_stack(divmod(np.round(T * 1e9), 1e9)[::-1])),
        ("// Update Rate: 100Hz\nPacketCounter", (np.arange(len(T)) - 50) % 2**16),
    ],
)
def test_clocks_are_found_and_unwrapped(tmp_path, heading, ticks):
    path = save_log(tmp_path / "log.csv", heading + HEADER[1:], ticks, GYR, ACC, MAG, style="%.17g")
    assert_is_the_motion(read(path)[0])


@pytest.mark.parametrize(
    ("ticks", "complaint"),
    [
        (np.full(len(T), 1.76057e18), "in every row, as when a spreadsheet rounds"),
        (np.floor(T) + 1.7e9, "rounded to 1 s"),
        (np.arange(len(T)), "could count samples, seconds or milliseconds"),
        (T[::-1], "runs backward"),
    ],
)
def test_useless_stamps_are_named_and_a_rate_replaces_them(tmp_path, ticks, complaint):
    path = save_log(tmp_path / "log.csv", HEADER, ticks, GYR, ACC, MAG, style="%.12g")
    with pytest.raises(InputError, match=f"{complaint}.*--rate"):
        read(path)
    assert_is_the_motion(read(path, rate=100.0)[0])


def test_a_second_time_column_stands_in_for_a_rounded_one(tmp_path):
    heading = f"time,seconds_elapsed{HEADER[1:]}"
    path = save_log(tmp_path / "log.csv", heading, T + 1.7e18, T, GYR, ACC, MAG)
    samples, report = read(path)
    assert_is_the_motion(samples)
    assert "spreadsheet" in report.problems["time"]


def test_flags_name_the_columns_and_counts_of_a_bare_log(tmp_path):
    counts = ACC / G * 1000 / 0.061
    path = save_log(tmp_path / "log.txt", "", counts, GYR, MAG[:, [1, 0, 2]] * [1, 1, -1])
    with pytest.raises(InputError, match=r"no header.*--gyro X,Y,Z"):
        read(path)
    flags = {"accel": "1,2,3", "gyro": "4,5,6", "mag": "8,7,-9", "rate": 100.0}
    assert "--accel-unit" in Recording([path], Overrides(**flags)).obstacle
    assert_is_the_motion(read(path, accel_unit="0.061mg", **flags)[0])


def test_an_accelerometer_in_g_is_no_magnetometer_in_gauss(tmp_path):
    path = save_log(tmp_path / "log.csv", "t," + axes("g{0}", "a{0}_g"), T, GYR, ACC / G)
    assert_is_the_motion(read(path)[0], np.nan)


def test_two_gyroscopes_are_ambiguous(tmp_path):
    heading = "t," + axes("gyro1_{0}", "gyro2_{0}", "acc_{0}")
    with pytest.raises(InputError, match=r"gyro1_x.* or .*gyro2_x.*--gyro"):
        read(save_log(tmp_path / "log.csv", heading, T, GYR, GYR, ACC))


def test_a_file_a_sensor_is_matched_by_time(tmp_path):
    fast = tumble(rate=200.0)
    save_log(tmp_path / "Gyroscope.csv", "time,z,y,x", T, GYR[:, ::-1])
    save_log(tmp_path / "Accelerometer.csv", "time,x,y,z", fast.times, fast.acc)
    save_log(tmp_path / "Magnetometer.csv", "time,x,y,z", T[::5], MAG[::5])
    save_log(tmp_path / "MagnetometerUncalibrated.csv", "time,x,y,z", T, MAG + 1.0)
    (tmp_path / "Annotation.csv").touch()
    every_fifth = np.where(np.arange(len(T))[:, None] % 5, np.nan, MAG)
    assert_is_the_motion(read(tmp_path)[0], every_fifth)


def test_sensors_in_rows_of_their_own_are_matched_by_time(tmp_path):
    rows = np.full((len(T), 3, 10), np.nan)
    rows[:, :, 0] = T[:, None]
    rows[:, 0, 1:4], rows[:, 1, 4:7], rows[:, 2, 7:] = GYR, ACC, MAG
    path = save_log(tmp_path / "log.csv", HEADER, rows.reshape(-1, 10))
    path.write_text(path.read_text().replace("nan", ""))
    assert_is_the_motion(read(path)[0])


def test_merging_does_not_depend_on_the_blocks():
    rng = np.random.default_rng(0)
    streams = [blank(500, RATES, np.cumsum(rng.uniform(0.0, step, 500))) for step in (0.02, 0.03)]
    pieces = [iter(np.array_split(each, n)) for each, n in zip(streams, (37, 11), strict=True)]
    stamps = np.vstack(list(merged(pieces)))[:, STAMP]
    np.testing.assert_array_equal(stamps, np.sort(np.vstack(streams)[:, STAMP]))


def test_a_field_that_is_written_again_counts_once(tmp_path):
    held = np.repeat(MAG[::4], 4, axis=0)
    samples, _ = read(save_log(tmp_path / "log.csv", HEADER, T, GYR, ACC, held))
    assert np.flatnonzero(np.isfinite(samples.mag[:, 0])).tolist() == list(range(0, len(T), 4))


def test_degrees_are_found_after_a_long_rest(tmp_path):
    gyr = np.vstack([np.zeros((12_000, 3)), np.degrees(GYR)])
    acc = np.vstack([np.tile(ACC[0], (12_000, 1)), ACC])
    path = save_log(tmp_path / "log.csv", HEADER[:-9], np.arange(len(gyr)) / 100, gyr, acc)
    assert Recording([path]).report.parameters == {"gyro_unit": "deg/s"}


def test_removed_gravity_is_put_back_only_where_the_device_gives_it(tmp_path):
    save_log(tmp_path / "Gyroscope.csv", "time,x,y,z", T, GYR)
    save_log(tmp_path / "Accelerometer.csv", "time,x,y,z", T, 0.0 * ACC)
    assert "gravity has been removed" in Recording([tmp_path]).obstacle
    save_log(tmp_path / "Gravity.csv", "time,x,y,z", T, ACC)
    assert_is_the_motion(read(tmp_path)[0], np.nan)


def test_damaged_rows_are_left_out_and_reported(tmp_path):
    path = save_log(tmp_path / "log.csv", HEADER, T, GYR, ACC, MAG)
    path.write_text(path.read_text() + "4.0,0.1")
    samples, report = read(path)
    assert_is_the_motion(samples)
    assert "line 402" in report.problems["rows in log.csv"]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_bag_gives_its_raw_topics(tmp_path, storage):
    pytest.importorskip("rosbags")
    samples, report = read(save_bag(tmp_path / "bag", MOTION, storage))
    assert_is_the_motion(samples)
    assert report.facts["IMU"].startswith("/robot/imu/data_raw")


def test_a_camera_with_zero_stamps_and_a_topic_a_sensor(tmp_path):
    pytest.importorskip("rosbags")
    with write_bag(tmp_path / "bag") as bag:
        for stamp, gyr, acc in zip(stamps_ns(MOTION), GYR, ACC, strict=True):
            bag.write("/camera/accel/sample", IMU, stamp - 1000, imu_fields(0, acc=acc))
            bag.write("/camera/gyro/sample", IMU, stamp, imu_fields(0, gyr=gyr))
    samples, report = read(tmp_path / "bag")
    assert_is_the_motion(samples, np.nan)
    assert "constant_dt" in report.problems["time"]
    assert report.parameters["accel_topic"] == "/camera/accel/sample"


def test_a_driver_that_removes_gravity_is_undone_by_its_orientation(tmp_path):
    pytest.importorskip("rosbags")
    with write_bag(tmp_path / "bag") as bag:
        for stamp, gyr, xyzw in zip(stamps_ns(MOTION), GYR, MOTION.attitude.as_quat(), strict=True):
            bag.write("/imu", IMU, stamp, imu_fields(stamp, gyr, orientation=xyzw))
    samples, report = read(tmp_path / "bag")
    assert_is_the_motion(samples, np.nan)
    assert report.parameters == {"accel_gravity": "removed"}
