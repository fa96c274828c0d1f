"""What a bag or a ULog file lacks, or what is left out of it, is reported."""

import struct

import numpy as np
import pytest

from gyrokin_core.io.bags import IMU, MAGNETIC_FIELD, header
from imu_fusion.cli import main
from imu_fusion.recordings import Recording
from imu_fusion.samples.readings import Samples
from support.imu_files import START_NS, stamps_ns
from support.tumble import tumble

files = pytest.importorskip("support.bag_files")

MOTION = tumble()
RECORDS = files.imu_records(MOTION)


def read(path):
    recording = Recording([path])
    return Samples.joined(recording.samples()), recording.report.problems


def test_a_killed_recording_is_fused_whole_or_with_a_warning(tmp_path, capsys):
    bag = tmp_path / "bag"
    files.save_file(bag / "bag_0.db3.zstd", RECORDS[:200])
    last = files.save_file(bag / "bag_1.db3", RECORDS[200:])
    samples, problems = read(bag)
    np.testing.assert_allclose(samples.gyr, MOTION.gyr)
    assert not problems
    last.write_bytes(last.read_bytes()[:-20_000])
    for verb in ("fuse", "check"):
        main([verb, str(bag)])
        assert "bag_1.db3 is cut short" in "".join(capsys.readouterr())


def test_a_damaged_message_is_counted(tmp_path):
    records = [*RECORDS[:9], RECORDS[9]._replace(data=RECORDS[9].data[:50]), *RECORDS[10:]]
    samples, problems = read(files.save_file(tmp_path / "a.mcap", records))
    np.testing.assert_allclose(samples.gyr, np.delete(MOTION.gyr, 9, axis=0))
    assert "1 messages on /imu that are not a whole" in problems["bag"]


def test_a_second_magnetometer_on_the_topic_is_left_out_and_counted(tmp_path):
    fields = [
        files.record("/mag", MAGNETIC_FIELD, stamp, (header(stamp, frame), sign * field, None))
        for stamp, field in zip(stamps_ns(MOTION), MOTION.mag, strict=True)
        for frame, sign in (("mast", -1), ("imu", 1), ("mast", -1))
    ]
    samples, problems = read(files.save_file(tmp_path / "a.mcap", RECORDS + fields))
    np.testing.assert_allclose(samples.mag, MOTION.mag, atol=1e-10)
    assert "800 messages on /mag that are in another frame than 'imu'" in problems["bag"]


def test_an_accelerometer_in_another_frame_is_rotated_or_refused(tmp_path, capsys):
    records = files.imu_records(MOTION, "/gyro")
    for stamp, acc in zip(stamps_ns(MOTION), MOTION.acc * (1, -1, -1), strict=True):
        fields = {"header": header(stamp, "accel"), "linear_acceleration": acc}
        records.append(files.record("/accel", IMU, stamp - 1, fields))
    assert main(["fuse", str(files.save_file(tmp_path / "a.mcap", records))]) == 1
    assert "--accel-rpy" in capsys.readouterr().err
    records.append(files.transform_record("/tf_static", START_NS, "imu", "accel", (1, 0, 0, 0)))
    samples, _ = read(files.save_file(tmp_path / "a.mcap", records))
    np.testing.assert_allclose(samples.acc, MOTION.acc, atol=1e-9)


def test_a_ulog_tells_of_its_dropouts_and_of_its_early_end(tmp_path):
    pytest.importorskip("pyulog")

    def message(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    layout = b"sensor_combined:uint64_t timestamp;float[3] gyro_rad;float[3] accelerometer_m_s2;"
    data = b"ULog\x01\x12\x35\x01" + bytes(8) + message(b"F", layout)
    data += message(b"A", bytes(3) + b"sensor_combined")
    for time, gyr, acc in zip(*MOTION[:3], strict=True):
        data += message(b"D", struct.pack("<HQ6f", 0, round(1e6 * (time + 9)), *gyr, *acc))
    (path := tmp_path / "flight.ulg").write_bytes(data)
    assert not read(path)[1]
    path.write_bytes(data[:-5])
    assert "after 12.980 s is missing" in read(path)[1]["file"]
    path.write_bytes(data + message(b"O", struct.pack("<H", 40)))
    assert "lost 40 ms" in read(path)[1]["dropouts"]
