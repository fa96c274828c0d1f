"""The three nodes together, through the faults that a robot has."""

import signal
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus

from support import faults
from support.ros import values_of

pytestmark = pytest.mark.realtime


@pytest.fixture(scope="module")
def nodes(module_ros):
    return faults.start_victims(module_ros)


@pytest.fixture
def watch(ros, nodes):
    return faults.Watch(ros)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("package", ["gyro_dynamics", "imu_fusion", "dh_chain"])
def test_a_node_that_is_stopped_while_it_loads_exits_cleanly(ros, package, number):
    process = ros.start(package, wait=False)
    ros.wait_for(lambda: "numpy" in Path(f"/proc/{process.pid}/maps").read_text())
    assert process.stop(number) == 0


def test_a_stalled_node_drops_the_oldest_input_says_so_and_recovers(ros, nodes, watch):
    faults.stall(ros, nodes, "imu_fusion")
    status = ros.diagnostic("/imu_fusion", lambda status: "dropped" in status.message)
    assert status.level == DiagnosticStatus.WARN
    watch.await_flow()


def test_a_client_that_dies_in_mid_call_does_no_harm(ros, nodes, watch):
    faults.kill_a_client_in_mid_call(ros)
    ros.diagnostic("/dh_chain", lambda status: values_of(status)["requests waiting"] == "0")
    watch.await_flow()
    assert nodes["dh_chain"].running


@pytest.mark.parametrize("victim", ["gyro_dynamics", "imu_fusion", "dh_chain"])
def test_a_killed_node_rejoins_when_started_again(module_ros, nodes, watch, victim):
    faults.kill_and_restart(module_ros, nodes, victim)
    watch.await_flow()
    assert all(node.running for node in nodes.values())
