"""The faults that a robot has, done to the nodes of `support.load`.

Each returns once the fault is over, so that the time until `await_flow` returns is the recovery.
"""

import signal
import sys

from gyrokin_msgs.srv import SolveIk
from sensor_msgs.msg import Imu, JointState

from gyrokin_core.ros.messages import nanoseconds_of
from support.load import reachable_requests, start_nodes
from support.processes import read_only

STALL_SECONDS = 6

_DYING_CLIENT = """
import os, rclpy, signal
from gyrokin_msgs.msg import ChainGoal
from gyrokin_msgs.srv import SolveIk
rclpy.init()
node = rclpy.create_node("dying_client")
client, goal = node.create_client(SolveIk, "dh_chain/ik"), ChainGoal(axes=ChainGoal.POSITION)
client.wait_for_service()
goal.pose.position.x = 5.0
hard = SolveIk.Request(goals=[goal], max_iterations=1_000_000)
client.call_async(hard)
rclpy.spin_until_future_complete(node, client.call_async(SolveIk.Request()))  # Both have arrived.
os.kill(os.getpid(), signal.SIGKILL)
"""


def start_victims(ros):
    """The three nodes, over UDP: a halt at the wrong instant can jam Fast DDS's shared memory.

    With discovery held to this machine, no setting turns that transport off.
    """
    return start_nodes(ros, prefix=read_only("/dev/shm"))


class Watch:
    """Hears the nodes' outputs from before a fault, as a robot's other nodes would."""

    def __init__(self, ros):
        self._ros = ros
        self._fused = ros.collect(Imu, "/imu/data", 1)
        self._joints = ros.collect(JointState, "/dh_chain/joint_states", 1)
        self._request = next(reachable_requests(1))
        self.await_flow()

    def await_flow(self):
        """Until samples from after this call are fused, the arm follows them, and IK answers."""
        ros, fused, now = self._ros, self._fused, self._ros.node.get_clock().now().nanoseconds
        ros.wait_for(lambda: fused and nanoseconds_of(fused[-1].header.stamp) > now, "new samples")
        self._joints.clear()
        ros.wait_for(lambda: len({tuple(each.position) for each in self._joints}) > 5, "motion")
        assert ros.call(SolveIk, "/dh_chain/ik", self._request).solution.solved


def kill_and_restart(ros, nodes, name):
    nodes[name].stop(signal.SIGKILL)
    nodes[name] = ros.run(nodes[name].command)


def stall(ros, nodes, name):
    """Freeze a node for longer than its queues hold."""
    clock = ros.node.get_clock()
    end = clock.now().nanoseconds + STALL_SECONDS * 10**9
    nodes[name].popen.send_signal(signal.SIGSTOP)
    try:
        ros.wait_for(lambda: clock.now().nanoseconds > end)
    finally:
        nodes[name].popen.send_signal(signal.SIGCONT)


def kill_a_client_in_mid_call(ros):
    client = ros.run([sys.executable, "-c", _DYING_CLIENT])
    ros.wait_for(lambda: not client.running, "the client to die")
    assert client.wait() == -signal.SIGKILL, client.output
