"""Bags played onto live topics, into the installed node, and what comes out."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gyrokin_core.io.bags import IMU, MAGNETIC_FIELD, header, open_bag, write_bag
from imu_fusion import fuse
from support import trials
from support.data import imu_data
from support.imu_driver import EPOCH, numbers
from support.processes import installed
from support.ros import ros_arguments, values_of
from support.tumble import degrees_off, degrees_tilted, tumble

pytest.importorskip("rosbags")


def record(path, storage, times, gyr, acc, mag):
    with write_bag(path, storage=storage) as bag:
        for time, rate, force, field in zip(times, gyr, acc, mag, strict=True):
            stamp = round((EPOCH + time) * 1e9)
            head = {"header": header(stamp, "imu_link")}
            bag.write("/sensor/mag", MAGNETIC_FIELD, stamp, head | {"magnetic_field": field})
            readings = {"angular_velocity": rate, "linear_acceleration": force}
            bag.write("/sensor/imu", IMU, stamp, head | readings)
    return path


class Stream:
    """Serialized Imu messages, as columns."""

    def __init__(self, serialized):
        self.headers = [data[4 : 16 + data[12]] for data in serialized]
        self.table = numbers(serialized)
        self.acc = self.table[:, 25:28]

    @property
    def attitude(self):
        return Rotation.from_quat(self.table[:, :4])


def play(driver, path, imu_topic, mag_topic=None):
    """Play a bag as fast as the node answers. Return its IMU messages, and the answer to each."""
    routes = {imu_topic: driver.imu, mag_topic: driver.mag}
    with open_bag(path) as bag:
        sequence = [
            (routes[each.topic], each.data) for each in bag.records(list(filter(None, routes)))
        ]
    inputs = Stream([data for publisher, data in sequence if publisher is driver.imu])
    outputs = Stream(driver.send(sequence, window=100))
    assert outputs.headers == inputs.headers
    return inputs, outputs


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize(("storage", "algorithm"), [("mcap", "kalman"), ("sqlite3", "slerp")])
def test_a_generated_bag_gives_its_known_attitude(driver, tmp_path, storage, algorithm):
    motion, rng = tumble(8.0, rate=50.0), np.random.default_rng(0)
    gyr, acc, mag = (
        exact + rng.normal(0.0, noise, exact.shape)
        for exact, noise in ((motion.gyr, 0.003), (motion.acc, 0.03), (motion.mag, 2e-7))
    )
    driver.set(algorithm=algorithm)
    bag = record(tmp_path / "bag", storage, motion.times, gyr, acc, mag)
    arguments = [bag, "--rate", 10, *ros_arguments(namespace="/shared")]
    player = driver.ros.run([installed("gyrokin_core", "replay"), *arguments])
    assert player.wait() == 0, player.output
    outputs = Stream(driver.flush())
    assert len(outputs.headers) == len(motion.times), driver.process.output
    assert rms(degrees_off(outputs.attitude, motion.attitude)[100:]) < 1.0


def test_an_upside_down_phidgets_with_half_its_fields_nan(driver):
    bag = imu_data("recordings/phidgets_imu_upside_down.bag")
    inputs, outputs = play(driver, bag, "/imu/data_raw", "/imu/mag")
    up = outputs.attitude.apply(inputs.acc)
    assert np.median(np.degrees(np.arctan2(np.hypot(*up.T[:2]), up[:, 2]))) < 2.0
    assert outputs.attitude[0].apply([0, 0, 1])[2] < -0.9
    values = values_of(driver.ros.diagnostic(driver.name))
    assert values["field in use"] == "True"
    assert int(values["mag unusable"]) == pytest.approx(0.5 * len(inputs.headers), rel=0.1)


def test_a_ground_robot_with_its_imu_on_its_side_agrees_with_the_devices_own_tilt(driver):
    inputs, outputs = play(driver, imu_data("recordings/robot_localization_test1.bag"), "/imu/data")
    ours, devices = (each.attitude.inv().apply([0, 0, 1]) for each in (outputs, inputs))
    assert rms(np.degrees(np.linalg.norm(np.cross(ours, devices), axis=1))) < 0.6


def test_a_turtlebot_whose_field_is_zero_stays_level_and_follows_its_turns(driver):
    inputs, outputs = play(
        driver, imu_data("recordings/turtlebot3_mcap"), "/imu", "/magnetic_field"
    )
    assert degrees_tilted(outputs.attitude, Rotation.identity()).max() < 5.0
    ours, devices = (np.unwrap(each.attitude.as_euler("ZYX")[:, 0]) for each in (outputs, inputs))
    assert np.degrees(np.std(ours - devices)) < 5.0


def test_a_broad_trial_matches_its_optical_reference(driver, tmp_path):
    trial = trials.load("broad_05_undisturbed_slow_rotation_with_breaks_B").between(25.0, 60.0)
    times = np.arange(len(trial.gyr)) / trial.rate
    bag = record(tmp_path / "bag", "mcap", times, trial.gyr, trial.acc, 1e-6 * trial.mag)
    _, outputs = play(driver, bag, "/sensor/imu", "/sensor/mag")
    error = trials.rmse(trial, trials.wxyz(outputs.attitude))
    batch = fuse(trial.gyr, trial.acc, trial.mag, rate=trial.rate).quaternions_wxyz
    assert error.total < 1.55
    assert error.inclination < 0.64
    np.testing.assert_allclose(error, trials.rmse(trial, batch), atol=0.1)
