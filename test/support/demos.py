"""Starting the demos, and measuring over live topics whether they do what they show."""

import sys
from pathlib import Path

import numpy as np
from gyrokin_msgs.msg import ChainStatus
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu, JointState

from dh_chain import Chain
from gyrokin_core.ros.messages import nanoseconds_of, wxyz_of
from support.data import ROOT
from support.ros import COLD_START_PATIENCE

NAMESPACE = "/gyrokin_demo"


def start_demo(ros, *arguments, nodes=3):
    """What `./run demo` runs, with no view, once its nodes are ready."""
    demo = ros.run([sys.executable, ROOT / "tools/demo.py", "--view", "none", *arguments])
    ros.wait_for(lambda: demo.output.count("]: ready") >= nodes, "the demo", COLD_START_PATIENCE)
    return demo


def biased_gyro(folder):
    """A parameter file that gives the simulated gyro a bias of 1.5 deg/s on each axis."""
    file = Path(folder, "biased.yaml")
    file.write_text(
        "/**/gyro_dynamics: {ros__parameters: {imu.gyr_bias: [0.0262, -0.0262, 0.0262]}}"
    )
    return file


def seconds_of(message):
    return nanoseconds_of(message.header.stamp) * 1e-9


def watch(ros, settle, duration, namespace=NAMESPACE):
    """After settling: joint positions, the simulated IMU's true attitude at each, and statuses."""
    truths = ros.collect(Imu, f"{namespace}/gyro_dynamics/imu/truth")
    joints = ros.collect(JointState, f"{namespace}/dh_chain/joint_states")
    statuses = ros.collect(ChainStatus, f"{namespace}/dh_chain/status")
    start = seconds_of(ros.wait_for(lambda: truths)[0]) + settle
    end = start + duration
    ros.wait_for(lambda: seconds_of(truths[-1]) > end, "the end", settle + duration + 60)

    joints, statuses = (
        [m for m in each if start < seconds_of(m) < end] for each in (joints, statuses)
    )
    nearest = np.searchsorted(list(map(seconds_of, truths)), list(map(seconds_of, joints)))
    xyzw = np.roll([wxyz_of(truths[index].orientation) for index in nearest], -1, axis=1)
    return np.array([each.position for each in joints]), Rotation.from_quat(xyzw), statuses


def failures(statuses):
    """Why cycles had no solution. One in which an acceleration limit holds a joint back has one."""
    reasons = (status.unsolved_reason for status in statuses if status.unsolved)
    return [reason for reason in reasons if reason != "solved, and on the way there"]


def pointing_errors(joints, truth):
    """The angles between the UR5's tool axis and the true spin axis, in degrees."""
    arm = Chain.load("ur5")
    tool_axes = np.array([arm.fk(q)[:3, 2] for q in joints])
    cosines = np.sum(tool_axes * truth.apply([0, 0, 1]), axis=1)
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


def tip_motion(joints, deck):
    """The RMS motion of the crane's true tip about its mean: as driven, and if locked, in m."""
    crane = Chain.load("knuckle_crane")
    on_deck = np.array([crane.fk(q)[:3, 3] for q in joints])
    paths = deck.apply(on_deck), deck.apply(on_deck.mean(axis=0))
    return tuple(float(np.sqrt(path.var(axis=0).sum())) for path in paths)
