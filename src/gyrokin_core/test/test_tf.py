import pytest

from gyrokin_core.errors import InputError
from gyrokin_core.ros import messages, tf


def test_a_lookup_follows_a_frame_whose_time_steps_back(ros):
    pytest.importorskip("tf2_ros", reason="needs tf2_ros, from an installed ROS 2")
    lookup, broadcaster = tf.Lookup(ros.node), tf.Broadcaster(ros.node)

    def is_found_at(second, x):
        broadcaster.send(messages.stamp(second * 10**9), [tf.transform("a", "b", (x, 0, 0))])
        try:
            return lookup.find("a", "b")[0] == (x, 0, 0)
        except InputError:
            return False

    assert ros.wait_for(lambda: is_found_at(1000, 1))
    assert ros.wait_for(lambda: is_found_at(10, 2))
