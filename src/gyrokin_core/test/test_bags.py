import contextlib
import shutil
import sqlite3

import numpy as np
import pytest
import yaml
from hypothesis import given, settings, strategies

from gyrokin_core.errors import InputError
from gyrokin_core.io.bags import IMU, MAGNETIC_FIELD, Bag, Topic, open_bag, write_bag
from gyrokin_core.io.bags.sensor_topics import choose_sensor_topics
from support.data import imu_data
from support.imu_files import damaged, save_bag, stamps_ns
from support.tumble import tumble

highlevel = pytest.importorskip("rosbags.highlevel")

MOTION = tumble(seconds=0.1)
RAW = "/robot/imu/data_raw"


@pytest.mark.parametrize(
    ("name", "storage"), [("a", "mcap"), ("a", "sqlite3"), ("a.mcap", "mcap"), ("a.db3", "mcap")]
)
def test_a_written_bag_reads_back(tmp_path, name, storage):
    path = save_bag(tmp_path / name, MOTION, storage)
    assert list(tmp_path.iterdir()) == [path]
    with open_bag(path) as bag:
        assert Topic(RAW, IMU, 10) in bag.topics
        records = list(bag.records([RAW]))
    assert [record.time_ns for record in records] == stamps_ns(MOTION)
    assert [record.decode().angular_velocity.y for record in records] == MOTION.gyr[:, 1].tolist()


def raw_count(path):
    with open_bag(path) as bag:
        return len(list(bag.records([RAW])))


def test_a_topic_without_a_definition_does_no_harm(tmp_path):
    path = save_bag(tmp_path / "bag", MOTION, "sqlite3")
    with contextlib.closing(sqlite3.connect(path / "bag.db3")) as database, database:
        database.execute(
            "UPDATE message_definitions SET encoding = 'unknown', encoded_message_definition = ''"
            " WHERE topic_type LIKE '%Twist'"
        )
    assert raw_count(path.rename(tmp_path / "run #2?")) == len(MOTION.times)

    mcap = save_bag(tmp_path / "bag.mcap", MOTION)
    before, _, after = mcap.read_bytes().rpartition(b"ros2msg")
    mcap.write_bytes(before + b"unknown" + after)
    assert raw_count(mcap) == len(MOTION.times)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_metadata_with_other_qos_than_the_file_does_no_harm(tmp_path, storage):
    metadata = save_bag(tmp_path / "bag", MOTION, storage) / "metadata.yaml"
    listed = yaml.safe_load(metadata.read_text())
    spans = {
        name: {"sec": 1, "nsec": 0}
        for name in ("deadline", "lifespan", "liveliness_lease_duration")
    }
    policies = dict.fromkeys(["history", "depth", "reliability", "durability", "liveliness"], 1)
    qos = yaml.dump([{**spans, **policies, "avoid_ros_namespace_conventions": False}])
    for entry in listed["rosbag2_bagfile_information"]["topics_with_message_count"]:
        entry["topic_metadata"]["offered_qos_profiles"] = qos
    metadata.write_text(yaml.dump(listed))
    assert raw_count(metadata) == len(MOTION.times)


def test_what_a_crashed_recorder_left_in_its_log_is_read(tmp_path):
    path = save_bag(tmp_path / "bag", MOTION, "sqlite3")
    with contextlib.closing(sqlite3.connect(path / "bag.db3", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "INSERT INTO messages (topic_id, timestamp, data)"
            " SELECT topic_id, timestamp + 1000000000, data FROM messages"
        )
        crashed = shutil.copytree(path, tmp_path / "crashed")
    assert raw_count(crashed) == 2 * len(MOTION.times)


def test_any_standard_message_can_be_written(tmp_path):
    with write_bag(tmp_path / "a") as bag:
        bag.write("/j", "sensor_msgs/msg/JointState", 1, {"name": ["hip"], "position": [2]})
        bag.write("/tf", "tf2_msgs/msg/TFMessage", 2, {"transforms": [{"child_frame_id": "leg"}]})
    with open_bag(tmp_path / "a") as bag:
        joints, tf = (record.decode() for record in bag.records(["/j", "/tf"]))
    assert (joints.name, joints.position.tolist(), len(joints.effort)) == (["hip"], [2.0], 0)
    assert tf.transforms[0].child_frame_id == "leg"


@pytest.mark.parametrize("name", ["a", "a.db3", "a.bag", "a#1.db3"])
def test_a_failed_write_leaves_nothing(tmp_path, name):
    with pytest.raises(InputError), write_bag(tmp_path / name) as bag:
        bag.write("/imu", IMU, -1, {})
    assert not list(tmp_path.iterdir())


def test_a_ros1_bag_streams_the_same_messages_as_its_index_lists():
    path = imu_data("recordings/robot_localization_test1.bag")
    with open_bag(path) as bag:
        assert Topic("/imu/data", IMU, 11865) in bag.topics
        records = list(bag.records(["/imu/data"]))
    with highlevel.AnyReader([path]) as reader:
        indexed = list(reader.messages(reader.topics["/imu/data"].connections))
        last = reader.deserialize(indexed[-1][2], IMU)
    assert [record.time_ns for record in records] == [time_ns for _, time_ns, _ in indexed]
    assert records[-1].decode().orientation.w == last.orientation.w


@pytest.fixture(scope="module", params=["a.mcap", "a.db3", "a.bag", "a/metadata.yaml"])
def victim(request, tmp_path_factory):
    """A file of a bag, and its sound contents."""
    from rosbags.convert import convert

    folder = tmp_path_factory.mktemp("bags")
    path = folder / request.param
    if path.suffix == ".bag":
        source = save_bag(folder / "source", MOTION)
        convert([source], path, "mcap", 8, None, "file", None, None, (), (), (), ())
    else:
        save_bag(folder / request.param.partition("/")[0], MOTION)
    return path, path.read_bytes()


@settings(max_examples=40)
@given(data=strategies.data())
def test_a_damaged_bag_is_read_or_refused(victim, data):
    path, sound = victim
    path.write_bytes(data.draw(damaged(sound)))
    with contextlib.suppress(InputError), contextlib.closing(Bag(path, print)) as bag:
        for record in bag.records([RAW]):
            assert np.shape(record.decode().orientation_covariance) == (9,)


def topics(*names):
    kinds = {"mag": MAGNETIC_FIELD, "cmd_vel": "geometry_msgs/msg/Twist"}
    return [Topic(name, kinds.get(name.rpartition("/")[2], IMU), 5) for name in names]


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["/imu/data", "/imu/data_raw", "/imu/mag"], ["/imu/data_raw", None, "/imu/mag"]),
        (["/a/truth", "/z/imu", "/a/mag", "/z/mag"], ["/z/imu", None, "/z/mag"]),
        (["/c/accel/sample", "/c/gyro/sample"], ["/c/gyro/sample", "/c/accel/sample", None]),
        (["/c/accel/sample", "/c/gyro/sample", "/c/imu"], ["/c/imu", None, None]),
        (["/gyrokin/imu", "/c/accel/sample"], ["/gyrokin/imu", None, None]),
    ],
)
def test_the_raw_sensor_topics_are_found(names, chosen):
    choices = choose_sensor_topics(topics(*names))
    assert [choice and choice.topic.name for choice in choices] == chosen


def test_drive_commands_are_refused_even_when_named():
    for named in ({"imu": "cmd_vel"}, {"mag": "/cmd_vel"}):
        with pytest.raises(InputError, match="carries geometry_msgs/msg/Twist"):
            choose_sensor_topics(topics("/imu", "/cmd_vel"), **named)
    with pytest.raises(InputError, match="has no sensor_msgs/msg/Imu"):
        choose_sensor_topics(topics("/cmd_vel"))
