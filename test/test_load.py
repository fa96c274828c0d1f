"""The three nodes together, with the IMU at 1 kHz and 100 IK calls a second."""

import pytest

from support.load import apply_load, start_nodes

pytestmark = pytest.mark.realtime


def test_nothing_is_lost_under_load(ros):
    load = apply_load(start_nodes(ros), seconds=4)
    assert load.imu_lost == 0
    assert load.ik_solved == load.ik_sent > 0
