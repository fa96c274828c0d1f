import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gyrokin_core import rotations, vectors

pytestmark = pytest.mark.kernel


def triples(size):
    return st.tuples(*[st.floats(-size, size)] * 3)


turns = st.one_of(triples(1e-7), triples(1.8), triples(7.0))
quaternions = turns.map(rotations.from_rotation_vector)
directions = triples(10.0).filter(lambda v: vectors.norm(v) > 1e-3)


def matrix(q):
    return np.array(rotations.to_matrix(q))


def close(expected):
    return pytest.approx(np.asarray(expected), abs=1e-12)


@given(turns)
def test_a_rotation_vector_turns_as_in_scipy(turn):
    assert matrix(rotations.from_rotation_vector(turn)) == close(
        Rotation.from_rotvec(turn).as_matrix()
    )


@given(quaternions)
def test_the_logarithm_undoes_the_exponential_the_short_way(q):
    turn = rotations.to_rotation_vector(q)
    assert vectors.norm(turn) <= math.pi + 1e-12
    assert matrix(rotations.from_rotation_vector(turn)) == close(matrix(q))


@given(quaternions, quaternions, triples(10.0))
def test_products_and_inverses_act_like_matrices(p, q, v):
    assert rotations.rotate(rotations.multiply(p, q), v) == close(matrix(p) @ matrix(q) @ v)
    assert rotations.rotate(rotations.conjugate(q), rotations.rotate(q, v)) == close(v)


@given(quaternions)
def test_a_matrix_gives_back_its_quaternion(q):
    assert matrix(rotations.from_matrix(rotations.to_matrix(q))) == close(matrix(q))


@given(triples(3.0), st.sampled_from([None, math.pi / 2, -math.pi / 2]))
def test_roll_pitch_yaw_are_extrinsic_xyz_and_survive_gimbal_lock(angles, locked_pitch):
    angles = (angles[0], locked_pitch or angles[1], angles[2])
    q = rotations.from_rpy(*angles)
    assert matrix(q) == close(Rotation.from_euler("xyz", angles).as_matrix())
    assert matrix(rotations.from_rpy(*rotations.to_rpy(q))) == close(matrix(q))


@given(quaternions, triples(1.8), st.floats(0, 1), st.sampled_from([1.0, -1.0]))
def test_slerp_covers_its_share_of_the_arc_whatever_the_sign(start, arc, fraction, sign):
    end = tuple(sign * x for x in rotations.multiply(start, rotations.from_rotation_vector(arc)))
    expected = matrix(start) @ Rotation.from_rotvec(np.multiply(arc, fraction)).as_matrix()
    assert matrix(rotations.slerp(start, end, fraction)) == close(expected)


@given(directions, directions, st.booleans())
def test_between_aligns_any_two_directions_even_opposite_ones(u, v, opposite):
    v = vectors.scale(u, -2.0) if opposite else v
    turned = np.array(rotations.rotate(rotations.between(u, v), u))
    assert turned / vectors.norm(u) == pytest.approx(np.divide(v, vectors.norm(v)), abs=1e-7)
