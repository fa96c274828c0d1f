"""The three nodes together, under load and through the faults that a robot has."""

import signal

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from gyrokin_msgs.srv import SolveIk
from sensor_msgs.msg import Imu, JointState

from support.load import apply_load, reachable_requests, start_nodes

pytestmark = pytest.mark.realtime


@pytest.fixture(scope="module")
def nodes(module_ros):
    return start_nodes(module_ros)


def assert_all_flows(ros):
    """New samples are being fused, the arm follows them, and IK answers."""
    fused = ros.collect(Imu, "/imu/data", 1)
    joints = ros.collect(JointState, "/dh_chain/joint_states", 1)
    ros.wait_for(lambda: fused and len({tuple(each.position) for each in joints}) > 5, "motion")
    for subscription in list(ros.node.subscriptions):
        ros.node.destroy_subscription(subscription)
    assert ros.call(SolveIk, "/dh_chain/ik", next(reachable_requests())).solution.solved


def test_nothing_is_lost_under_load(nodes):
    load = apply_load(nodes, seconds=4)
    assert load.imu_lost == 0
    assert load.ik_solved == load.ik_sent > 0


def test_a_stalled_node_drops_the_oldest_input_says_so_and_recovers(ros, nodes):
    samples = ros.collect(Imu, "/gyro_dynamics/imu/data_raw", 1)
    nodes["imu_fusion"].popen.send_signal(signal.SIGSTOP)
    try:
        first = ros.wait_for(lambda: samples)[-1].header.stamp.sec
        ros.wait_for(lambda: samples[-1].header.stamp.sec > first + 6, "the queues to overflow")
    finally:
        nodes["imu_fusion"].popen.send_signal(signal.SIGCONT)
    status = ros.diagnostic("/imu_fusion", lambda status: "dropped" in status.message)
    assert status.level == DiagnosticStatus.WARN
    assert_all_flows(ros)


@pytest.mark.parametrize("victim", ["gyro_dynamics", "imu_fusion", "dh_chain"])
def test_a_killed_node_rejoins_when_started_again(module_ros, ros, nodes, victim):
    nodes[victim].stop(signal.SIGKILL)
    nodes[victim] = restarted = module_ros.run(nodes[victim].command)
    ros.wait_for(lambda: "]: ready" in restarted.output)
    assert_all_flows(ros)
    assert all(node.running for node in nodes.values())
