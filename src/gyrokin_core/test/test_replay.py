import signal

import pytest
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, MagneticField
from tf2_msgs.msg import TFMessage

from gyrokin_core.io.bags import IMU, VECTOR, header
from gyrokin_core.ros.replay import main
from support.imu_files import START_NS, save_bag
from support.processes import installed
from support.tumble import tumble

files = pytest.importorskip("support.bag_files")

MOTION = tumble(seconds=1.0)


def replay(ros, bag, *arguments):
    return ros.run([installed("gyrokin_core", "replay"), bag, *arguments])


def test_only_the_sensors_are_played_with_a_clock(ros, tmp_path):
    bag = save_bag(tmp_path / "bag", MOTION)
    imus = ros.collect(Imu, "/played/imu/data_raw", wait=False)
    fields = ros.collect(MagneticField, "/played/field", wait=False)
    clocks = ros.collect(Clock, "/clock", qos_profile_sensor_data, wait=False)
    options = ["--imu-topic", "", "--to-mag", "field", "--loop", "false"]
    process = replay(ros, bag, *options, "--ros-args", "-r", "__ns:=/played")

    ros.wait_for(lambda: imus, "the first message")
    assert not ros.node.count_publishers("/cmd_vel")
    assert not ros.node.count_publishers("/robot/imu/data")
    ros.wait_for(lambda: len(imus) == len(fields) == 100 and clocks, "every message")
    assert [imu.angular_velocity.x for imu in imus] == MOTION.gyr[:, 0].tolist()
    assert abs(clocks[-1].clock.sec - START_NS // 10**9) <= 5
    assert process.wait() == 0
    assert "playing /robot/imu/data_raw" in process.output


def test_a_loop_starts_again_until_it_is_interrupted(ros, tmp_path):
    bag = save_bag(tmp_path / "bag", MOTION)
    imus = ros.collect(Imu, "/looped", wait=False)
    ros.collect(MagneticField, "/imu/mag", wait=False)
    process = replay(ros, bag, "--to-imu", "/looped", "--rate", "10", "--loop")
    ros.wait_for(lambda: len(imus) > 100, "a second pass")
    assert imus[100] == imus[0]
    assert process.stop(signal.SIGINT) == 0


def test_the_player_waits_for_a_subscriber_until_it_is_ended(ros, tmp_path):
    process = replay(ros, save_bag(tmp_path / "bag", MOTION), "--to-imu", "/unheard")
    ros.wait_for(lambda: "waiting for a subscriber to /unheard" in process.output)
    assert process.stop(signal.SIGTERM) == 0


def test_a_damaged_bag_is_played_with_its_mountings_and_a_field_of_any_type(ros, tmp_path):
    def reading(topic, kind, frame, **fields):
        return files.record(topic, kind, START_NS, {"header": header(START_NS, frame), **fields})

    records = [
        files.transform_record("/tf_static", START_NS, "accel", "imu", (1, 0, 0, 0)),
        reading("/accel", IMU, "accel"),
        reading("/mag", VECTOR, "compass", vector=(1, 2, 3)),
    ]
    files.save_file(tmp_path / "a_0.db3.zstd", records)
    files.save_file(tmp_path / "a_2.db3", files.imu_records(MOTION, "/gyro"))
    rates, _ = (ros.collect(Imu, topic, wait=False) for topic in ("/gyro", "/accel"))
    fields = ros.collect(MagneticField, "/imu/mag", wait=False)
    transforms = ros.collect(TFMessage, "/tf", wait=False)
    process = replay(ros, tmp_path, "--rate", "5")

    ros.wait_for(lambda: len(rates) == 100 and fields and transforms, "every message")
    assert fields[0].magnetic_field.z == 3.0
    (mounting,) = transforms[0].transforms
    assert (mounting.header.frame_id, mounting.child_frame_id) == ("imu", "accel")
    assert abs(mounting.transform.rotation.x) == 1.0
    assert process.wait() == 0
    assert "lacks file number 1" in process.output
    assert "set the node's mag_rpy" in process.output


def test_drive_commands_are_never_played(tmp_path, capsys):
    bag = save_bag(tmp_path / "bag", MOTION)
    assert main([str(bag), "--imu-topic", "/cmd_vel"]) == 1
    assert "carries geometry_msgs/msg/Twist" in capsys.readouterr().err
