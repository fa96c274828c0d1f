"""Compile the kernels, or load them from the cache, before the first sample comes."""

import numpy as np

from gyrokin_core import rotations, vectors
from gyrokin_core.constants import GRAVITY
from gyrokin_core.mountings import Mounting
from gyrokin_core.vectors import ZERO
from imu_fusion.checks import agreement
from imu_fusion.estimator import new_state
from imu_fusion.filter import Filter
from imu_fusion.samples import stream
from imu_fusion.samples.base_frame import BaseFrame
from imu_fusion.samples.readings import upward

_AT_REST = (0.0, 0.0, GRAVITY)


def warm() -> None:
    """Call every kernel that the node uses."""
    estimator = Filter()
    attitude = estimator.update(0.0, ZERO, _AT_REST)
    stream.estimate(estimator.preprocessor.cell, new_state(estimator.options))
    estimator.update_many(0.01, [ZERO], [_AT_REST])
    agreement.integrate(np.eye(3)[None], np.zeros((1, 1, 3)))
    BaseFrame(Mounting()).convert(0.0, attitude, ZERO, ZERO)
    upward(attitude)

    # What the node calls from Python, around the filter.
    turn = rotations.multiply(rotations.from_rpy(*ZERO), rotations.from_rotation_vector(ZERO))
    rotations.rotate(rotations.conjugate(rotations.normalize(turn)), ZERO)
    rotations.from_matrix(rotations.to_matrix(turn))
    for convert in (rotations.to_rotation_vector, rotations.to_rpy):
        convert(turn)
    vectors.norm(vectors.add(vectors.subtract(ZERO, ZERO), vectors.scale(ZERO, 1.0)))
