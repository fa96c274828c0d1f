"""Velocities, and straight lines."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dh_chain import Chain, Goal, Reason, from_xyz_rpy
from dh_chain.pose import as_pose, to_matrix
from support.chains import chain_from

pytestmark = pytest.mark.kernel

UR5, CRANE = Chain.load("ur5"), Chain.load("knuckle_crane")
ARM = chain_from("links: [{name: shoulder, a: 1}, {name: elbow, a: 1, home: 1}]")
BASE = from_xyz_rpy((1, 2, 3), (0.1, -0.2, 0.7))
BASE_TWIST = np.array([0.03, -0.02, 0.01, 0.02, 0.01, -0.03])


def moved(chain, q, qd, time, link=""):
    """A link's pose after this much time, on the moving base."""
    base = to_matrix(BASE)
    base[:3, :3] = Rotation.from_rotvec(time * BASE_TWIST[3:]).as_matrix() @ base[:3, :3]
    base[:3, 3] += time * BASE_TWIST[:3]
    return chain.fk(q + time * qd, link, base=base)


def test_link_twists_are_the_derivatives_of_poses_through_loops_on_a_moving_base():
    qd = CRANE.forward_velocity(CRANE.home, [0.1, 0.2, -0.3]).qd
    states = CRANE.link_states(CRANE.home, qd, base=BASE, base_twist=BASE_TWIST)
    for link, twist in zip(states.names, states.twists, strict=True):
        after, before = (moved(CRANE, CRANE.home, qd, time, link) for time in (1e-4, -1e-4))
        turn = Rotation.from_matrix(after[:3, :3] @ before[:3, :3].T).as_rotvec()
        assert np.allclose(np.r_[(after - before)[:3, 3], turn] / 2e-4, twist, atol=1e-6)


@pytest.mark.parametrize(("chain", "mode", "rows"), [(CRANE, "position", 3), (UR5, "pose", 6)])
def test_inverse_velocity_cancels_the_bases_motion(chain, mode, rows):
    twist, moving = [0.05, 0.0, -0.02, 0.1, 0.0, 0.0], {"base": BASE, "base_twist": BASE_TWIST}
    rates = chain.inverse_velocity(chain.home, [Goal(mode=mode, twist=twist)], **moving)
    assert rates.exact
    assert np.allclose(
        chain.link_states(chain.home, rates.qd, **moving).twists[-1, :rows], twist[:rows]
    )


@pytest.mark.parametrize("zyx", [False, True])
def test_a_held_angle_follows_the_goals_twist(zyx):
    q, spin = UR5.home + 0.3, [0.1, -0.2, 0.3]
    qd = UR5.inverse_velocity(q, [Goal(mode="yaw", zyx=zyx, twist=[0, 0, 0, *spin])]).qd
    driven = Rotation.from_matrix(UR5.fk(q + 1e-6 * qd)[:3, :3])
    asked = Rotation.from_rotvec(np.multiply(1e-6, spin)) * Rotation.from_matrix(UR5.fk(q)[:3, :3])
    order, yaw = ("zyx", 0) if zyx else ("xyz", 2)
    assert driven.as_euler(order)[yaw] == pytest.approx(asked.as_euler(order)[yaw], abs=1e-11)


@pytest.mark.parametrize("elbow", [0.0, 1e-9, 1e-4])
def test_rates_are_bounded_near_a_singularity_and_say_so(elbow):
    rates = ARM.inverse_velocity([0, elbow], [Goal(mode="position", twist=[0.001, 0, 0, 0, 0, 0])])
    assert np.abs(rates.qd).max() < 2
    assert rates.scale < 0.1
    assert "singularity" in rates.message


def test_a_speed_limit_scales_the_motion_and_keeps_its_direction():
    twist = np.array([10.0, 5.0, 0, 0, 0, 0])
    rates = UR5.inverse_velocity(UR5.home, [Goal(twist=twist)])
    assert np.abs(rates.qd).max() == pytest.approx(math.pi)
    assert np.allclose(UR5.jacobian(UR5.home) @ rates.qd, rates.scale * twist)
    assert "speed limit of" in rates.message


def test_a_joint_is_not_driven_into_its_limit():
    rates = ARM.with_link("elbow", max=1).inverse_velocity(
        [0, 1], [Goal(mode="position", twist=[-1, 0, 0, 0, 0, 0])]
    )
    assert rates.qd[1] == 0
    assert "'elbow' is at its limit" in rates.message


def test_at_a_limit_the_motion_stops_rather_than_bend_and_can_back_out():
    puma = Chain.load("puma560")
    q = np.array([puma.limits[0, 1], *puma.home[1:]])
    outward = np.cross((0, 0, 0.1), puma.fk(q)[:3, 3])
    for sign, scale in ((1, 0), (-1, 1)):
        twist = np.r_[sign * outward + (0, 0, 0.02), 0, 0, 0]
        rates = puma.inverse_velocity(q, [Goal(twist=twist)])
        assert rates.scale == scale
        assert np.allclose(puma.jacobian(q) @ rates.qd, scale * twist)


def test_at_full_reach_the_elbow_stops_without_reversing():
    q, out = UR5.home, Goal(twist=(-0.1, 0, 0, 0, 0, 0))
    for _ in range(300):
        qd = UR5.inverse_velocity(q, [out]).qd
        assert qd[2] <= 0
        q = q + 0.02 * qd
    assert 0 < q[2] < 0.02
    assert UR5.inverse_velocity(q, [Goal(twist=(0.1, 0, 0, 0, 0, 0))]).qd[2] > 1


def test_manipulability_is_yoshikawas():
    assert ARM.manipulability([0.3, 0.5], mode="x+y") == pytest.approx(math.sin(0.5))


@pytest.mark.parametrize("chain", [UR5, CRANE])
def test_a_line_is_straight_and_timed_by_the_speed_limits(chain):
    start, rotation = as_pose("start", chain.fk(chain.home))
    shift = np.array([0.0, 0.2, 0.1])
    path = chain.line(
        Goal(start + shift, rotation, mode=chain.model.mode), chain.home, max_step=0.03
    )
    points = np.array([chain.fk(q)[:3, 3] for q in path.waypoints])
    assert (path.solved, path.fraction) == (True, 1.0)
    assert np.allclose(points, np.linspace(start, start + shift, 9), atol=1e-9)
    speeds = np.abs(np.diff(path.waypoints, axis=0)) / np.diff(path.times)[:, None]
    assert np.allclose((speeds / [link.max_speed for link in chain.model.links]).max(axis=1), 1)


def test_a_line_fails_where_it_would_jump_branch():
    arm = ARM.with_link("shoulder", min=-0.5, max=2.0)
    path = arm.line(Goal((1.5, -0.5, 0)), [0.0, 1.0], max_step=0.1)
    assert path.end.reason is Reason.BRANCH_JUMP
    assert "lower limit of 'shoulder'" in path.end.message
    assert 0 < path.fraction < 1
    assert (path.waypoints[:, 1] > 0).all()


def test_a_line_ends_at_the_edge_of_the_workspace():
    arm = chain_from("links: [{name: slide, type: prismatic, min: 0, max: 1}]")
    path = arm.line(Goal((0, 0, 2)), [0.0], max_step=0.1)
    assert (path.end.reason, path.fraction) == (Reason.JOINT_LIMIT, pytest.approx(0.5))
