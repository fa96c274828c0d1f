"""The node as a process: start-up, executors, overload, clocks, and what is fixed at the start."""

import signal

import numpy as np
import pytest
import yaml
from rclpy.qos import ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from gyrokin_core.ros import messages
from support.data import ROOT
from support.imu_driver import AT_REST, EPOCH, Driver, attitudes, fields_of, imu, imus_of
from support.ros import values_of
from support.tumble import degrees_off, degrees_tilted, tumble

MOTION = tumble(2.0)
UNCOMPILED = {"GYROKIN_NO_NUMBA": "1"}  # It starts sooner.
MADGWICK_FILE = """
imu_filter:
  ros__parameters:
    {use_mag: false, world_frame: nwu, publish_tf: true, reverse_tf: false, fixed_frame: odom,
     constant_dt: 0.0, remove_gravity_vector: false, yaw_offset: 0.0, declination: 0.0,
     mag_bias_x: 0.0, mag_bias_y: 0.0, mag_bias_z: 0.0, orientation_stddev: 0.0,
     stateless: false, publish_debug_topics: false, gain: 0.1, zeta: 0.0,
     time_jump_threshold: 0.5}
"""


def test_bad_start_ups_end_with_one_line_that_names_the_cause(ros, tmp_path):
    (tmp_path / "imu.yaml").write_text("version: 7")
    override = "qos_overrides./imu/data.publisher.reliability"
    cases = {
        "is this node's own output": {"remap": {"imu/data_raw": "imu/data"}},
        "imu.yaml: version is 7": {"parameters": {"calibration_file": tmp_path / "imu.yaml"}},
        "qos_overrides": {"parameters": {override: "mostly"}},
        "'no spaces'": {"parameters": {"accel_topic": "no spaces"}},
    }
    processes = [ros.start("imu_fusion", env=UNCOMPILED, wait=False, **c) for c in cases.values()]
    for cause, process in zip(cases, processes, strict=True):
        assert process.wait() == 1
        (line,) = process.output.splitlines()
        assert cause in line


@pytest.mark.parametrize("executor", ["events", "default"])
def test_under_overload_the_oldest_input_is_dropped_and_the_node_recovers(ros, executor):
    process = ros.start("imu_fusion", env={"GYROKIN_EXECUTOR": executor})
    with Driver(ros, process, "", reliable=executor == "events") as driver:
        assert len(driver.play(imus_of(tumble(1.0, rate=2000.0)), window=100)) == 2000

        driver.set(publish_tf=True, publish_debug_topics=True)  # So that Python can outrun it.
        sent = driver.flood(until=lambda: "overloaded: dropped the oldest" in process.output)
        driver.flush()
        last = deserialize_message(driver.newest, Imu)
        assert messages.nanoseconds_of(last.header.stamp) > 0.9 * sent * 1e6, "the newest are kept"
        assert int(values_of(driver.complaint("overloaded"))["dropped"]) > 0

        outputs = driver.play(imus_of(MOTION))
        assert degrees_tilted(attitudes(outputs), MOTION.attitude).max() < 1.0
    assert process.stop(signal.SIGTERM) == 0


def test_a_madgwick_parameter_file_works_unedited_and_silence_is_named(ros, tmp_path):
    (tmp_path / "madgwick.yaml").write_text(MADGWICK_FILE)
    process = ros.start(
        "imu_fusion", params_file=tmp_path / "madgwick.yaml", remap={"__node": "imu_filter"}
    )
    ros.publisher(Imu, "/camera/imu", wait=False)
    status = ros.diagnostic("imu_filter", lambda status: "/camera/imu" in status.message)
    assert "/imu/data_raw is silent" in status.message
    assert "imu/mag" not in status.message
    assert "gain and zeta are unused" in process.output

    transforms = ros.collect(TFMessage, "/tf")
    with Driver(ros, process, "", name="imu_filter", mag=False) as driver:
        ros.wait_for(lambda: driver.play([imu(EPOCH, **AT_REST)]) and transforms)
    assert transforms[0].transforms[0].header.frame_id == "odom"
    (output,) = ros.node.get_publishers_info_by_topic("/imu/data")
    assert output.qos_profile.reliability == ReliabilityPolicy.RELIABLE


def test_a_depth_camera_with_separate_topics_and_qos_overrides(ros):
    parameters = {
        "accel_topic": "accel",
        "qos_overrides./accel.subscription.reliability": "reliable",
    }
    process = ros.start("imu_fusion", parameters, env=UNCOMPILED)
    accel = ros.publisher(Imu, "/accel")
    (subscription,) = ros.node.get_subscriptions_info_by_topic("/accel")
    assert subscription.qos_profile.reliability == ReliabilityPolicy.RELIABLE

    rates = imus_of(MOTION._replace(acc=0 * MOTION.acc))
    forces = imus_of(MOTION._replace(gyr=0 * MOTION.gyr))
    with Driver(ros, process, "") as driver:
        status = driver.complaint("/accel is silent", "accel_topic")
        assert "/imu/mag is silent" in status.message
        assert "use_mag" in status.message
        driver.mag = accel  # The driver's second stream.
        every_third = [each if index % 3 == 0 else None for index, each in enumerate(forces)]
        outputs = driver.play(rates, every_third, window=1)
        assert degrees_tilted(attitudes(outputs), MOTION.attitude)[20:].max() < 1.0

        rolled = MOTION.acc[:, [0, 2, 1]] * (1, 1, -1)
        forces = [
            imu(EPOCH + t, (0, 0, 0), a, "accel") for t, a in zip(MOTION.times, rolled, strict=True)
        ]
        ros.wait_for(lambda: accel.publish(forces[0]) or "set accel_rpy" in process.output)
        driver.set(accel_rpy=[np.pi / 2, 0.0, 0.0])
        outputs = driver.play(rates, forces, window=1)
    assert degrees_tilted(attitudes(outputs), MOTION.attitude).max() < 1.0


def test_zero_stamps_follow_simulated_time_as_it_runs_pauses_and_steps(ros):
    process = ros.start("imu_fusion", {"use_sim_time": True, "visualize": True}, env=UNCOMPILED)
    clock, transforms = ros.publisher(Clock, "/clock"), ros.collect(TFMessage, "/tf")

    def yaw_at(seconds):
        now = Clock(clock=messages.stamp(round(seconds * 1e9)))
        ros.wait_for(
            lambda: (
                clock.publish(now)
                or (transforms and transforms[-1].transforms[0].header.stamp == now.clock)
            )
        )
        output = driver.play([imu(0.0, (0, 0, 1.0), AT_REST["acc"])])
        return attitudes(output)[0].as_euler("ZYX")[0]

    with Driver(ros, process, "") as driver:
        driver.restore_defaults()
        yaws = [yaw_at(seconds) for seconds in (10.0, 10.1, 10.1, 500.0, 500.1, 3.0, 3.1)]
    np.testing.assert_allclose(yaws, [0.0, 0.1, 0.1, 0.1, 0.2, 0.0, 0.1], atol=0.01)


def test_the_drawing_shows_the_body_its_arrows_and_the_truth_in_frames_of_its_own(ros):
    parameters = {
        "visualize": True,
        "frame_prefix": "a_",
        "origin": [1, 2, 3],
        "world_frame": "ned",
    }
    process = ros.start("imu_fusion", parameters)
    geometry = ros.collect(MarkerArray, "/imu_fusion/markers", messages.LATCHED)
    live = ros.collect(MarkerArray, "/imu_fusion/live_markers")
    transforms, truth = ros.collect(TFMessage, "/tf"), ros.publisher(Imu, "/imu_fusion/truth")
    samples = imus_of(MOTION)
    samples[-1].orientation = messages.quaternion(np.roll(MOTION.attitude[-1].as_quat(), 1))
    with Driver(ros, process, "") as driver:
        for value in (np.nan, np.inf, 1e308, 0.0):
            truth.publish(Imu(orientation=messages.quaternion([value] * 4)))
        truth.publish(b"\0\1\0\0short")
        driver.restore_defaults(world_frame="ned", origin=[1, 2, 3])
        driver.play(samples, fields_of(MOTION), window=1)

    def truth_is_shown():
        truth.publish(samples[-1])
        texts = [marker.text for marker in live[-1].markers] if live else []
        return any("deg away" in text for text in texts) and len(transforms[-1].transforms) == 3

    ros.wait_for(truth_is_shown)
    ros.wait_for(lambda: any(marker.ns == "truth" for marker in geometry[-1].markers))
    base, body, ghost = transforms[-1].transforms
    assert (base.header.frame_id, messages.xyz_of(base.transform.translation)) == (
        "world",
        (1, 2, 3),
    )
    drawn = attitudes([Imu(orientation=body.transform.rotation)])
    assert degrees_off(drawn, MOTION.attitude[-1]) < 2.0

    shown = [*geometry[-1].markers, *live[-1].markers]
    assert {marker.header.frame_id for marker in shown} == {"a_base", "a_body", "a_truth"}
    assert {"body", "gravity", "field", "uncertainty", "truth"} <= {marker.ns for marker in shown}
    (gravity,) = (m for m in shown if (m.ns, m.type) == ("gravity", Marker.ARROW))
    np.testing.assert_allclose(messages.xyz_of(gravity.points[1]), (0, 0, -0.24), atol=0.01)
    assert ghost.child_frame_id == "a_truth"
    ros.wait_for(lambda: any(each.text.startswith("no sample for") for each in live[-1].markers))


def test_the_ekf_snippet_takes_the_bases_orientation_and_rates():
    (entry,) = yaml.safe_load((ROOT / "config/ekf.yaml").read_text()).values()
    parameters = entry["ros__parameters"]
    assert parameters["imu0"] == "imu_fusion/base_imu"
    assert len(parameters["imu0_config"]) == 15
    assert parameters["imu0_remove_gravitational_acceleration"]
