"""The Kalman filter's matrix steps against the textbook's, compiled and not."""

import os
import subprocess
import sys

import numpy as np
import pytest

from gyrokin_core.jit import COMPILED, jit
from gyrokin_core.records import allocate
from imu_fusion import fuse
from imu_fusion.kernels import algebra
from imu_fusion.kernels.state import INERTIAL_SIZE, MOVING_SIZE, SIZE, Track
from support import vehicles


@jit
def propagate(track):
    algebra.propagate(track)


@jit
def observe(track, residual, noise):
    algebra.observe(track, residual, noise)


@pytest.fixture
def track():
    rng = np.random.default_rng(0)
    track = allocate(Track)[0]
    root = rng.normal(size=(SIZE, SIZE))
    track.size = SIZE
    track.covariance[:] = root @ root.T
    track.transition[:, :INERTIAL_SIZE] = rng.normal(size=(MOVING_SIZE, INERTIAL_SIZE))
    return track


@pytest.mark.kernel
def test_propagation_is_f_p_f_transposed(track):
    transition = np.eye(SIZE)
    transition[:MOVING_SIZE] += track.transition
    expected = transition @ track.covariance @ transition.T
    propagate(track)
    np.testing.assert_allclose(track.covariance, expected, atol=1e-9)


@pytest.mark.kernel
def test_observations_one_by_one_equal_one_joint_update(track):
    jacobian, residuals = np.random.default_rng(1).normal(size=(2, SIZE)), np.array([0.3, -0.7])
    prior = track.covariance.copy()
    gain = prior @ jacobian.T @ np.linalg.inv(jacobian @ prior @ jacobian.T + 2.0 * np.eye(2))
    for row, residual in zip(jacobian, residuals, strict=True):
        track.jacobian[:] = row
        observe(track, residual, 2.0)
    np.testing.assert_allclose(track.correction, gain @ residuals, atol=1e-12)
    np.testing.assert_allclose(track.covariance, prior - gain @ jacobian @ prior, atol=1e-9)


@pytest.mark.skipif(not COMPILED, reason="needs numba")
def test_python_is_refused_a_part_of_a_kernel(track):
    propagate(track)
    with pytest.raises(TypeError, match="cannot be called from Python"):
        algebra.propagate(track)


def test_the_answers_are_the_same_without_numba(tmp_path):
    trial = vehicles.car(0, vehicles.Mems(rate=25.0), seconds=80.0)
    trial.mag[1200:1400] += 20.0
    np.save(tmp_path / "in.npy", trial[:3])
    program = (
        "import numpy as np; from imu_fusion import fuse;"
        "np.save('out.npy', fuse(*np.load('in.npy'), rate=25.0).quaternions_wxyz)"
    )
    environment = os.environ | {"GYROKIN_NO_NUMBA": "1"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    compiled = fuse(*trial[:3], rate=25.0).quaternions_wxyz
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), compiled, atol=1e-7)
