"""A vehicle's attitude from its IMU and centimetre-level positions, as a reference for filters.

It is a loosely coupled error-state Kalman filter, smoothed backward by Rauch, Tung and Striebel's
method. It shares no code with imu_fusion.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gyrokin_core.arrays import Floats

POSITION, VELOCITY, ATTITUDE, GYRO_BIAS, ACCEL_BIAS, GYRO_SCALE = (
    slice(start, start + 3) for start in range(0, 18, 3)
)
_PRIOR = np.diag(np.repeat([0.1, 0.1, 0.2, 0.003, 0.2, 0.01], 3) ** 2)
_WALK = np.diag(np.repeat([0.0, 0.02, 1e-3, 3e-5, 1e-3, 0.0], 3) ** 2)  # In a second.
_GRAVITY = np.array([0.0, 0.0, 9.8])
_STILL_SAMPLES = 500


class Fixes(NamedTuple):
    times: Floats
    positions: Floats
    """East, north and up, in m."""
    sigmas: Floats


class _Step(NamedTuple):
    attitude: Floats
    correction: Floats
    """What this step's fix, if it has one, added to the state."""
    gain: Floats
    """From this step's error to that of the step before."""


def smooth(times: Floats, gyr: Floats, acc: Floats, fixes: Fixes, yaw: float) -> Rotation:
    """The attitude at each sample. The vehicle starts at rest, with about this yaw in rad."""
    level = Rotation.align_vectors([_GRAVITY], [acc[:_STILL_SAMPLES].mean(axis=0)])[0]
    steps = _forward(times, gyr, acc, fixes, (Rotation.from_euler("z", yaw) * level).as_matrix())
    errors = [np.zeros(len(_PRIOR))]
    for step in reversed(steps[1:]):
        errors.append(step.gain @ (errors[-1] + step.correction))
    filtered = Rotation.from_matrix([step.attitude for step in steps])
    return Rotation.from_rotvec(np.array(errors)[::-1, ATTITUDE]) * filtered


def _forward(times: Floats, gyr: Floats, acc: Floats, fixes: Fixes, turn: Floats) -> list[_Step]:
    state, covariance, steps = np.zeros(len(_PRIOR)), _PRIOR, []
    state[POSITION], state[GYRO_BIAS] = fixes.positions[0], gyr[:_STILL_SAMPLES].mean(axis=0)
    fix = int(np.searchsorted(fixes.times, times[0]))
    intervals = np.diff(times, prepend=times[0])
    for time, dt, rate, force in zip(times, intervals, gyr, acc, strict=True):
        turn, transition = _move(state, turn, dt, rate - state[GYRO_BIAS], force)
        spread = transition @ covariance
        covariance = spread @ transition.T + _WALK * dt
        gain, correction = np.linalg.solve(covariance, spread).T, np.zeros_like(state)
        if fix < len(fixes.times) and (age := time - fixes.times[fix]) >= 0.0:
            noise = covariance[POSITION, POSITION] + fixes.sigmas[fix] ** 2 * np.eye(3)
            weights = np.linalg.solve(noise, covariance[POSITION]).T
            correction = weights @ (fixes.positions[fix] - state[POSITION] + state[VELOCITY] * age)
            covariance = covariance - weights @ covariance[POSITION]
            covariance = 0.5 * (covariance + covariance.T)
            turn = Rotation.from_rotvec(correction[ATTITUDE]).as_matrix() @ turn
            state += correction
            fix += 1
        steps.append(_Step(turn, correction, gain))
    return steps


def _move(
    state: Floats, turn: Floats, dt: float, rate: Floats, acc: Floats
) -> tuple[Floats, Floats]:
    """Move on by a sample. Returns the new attitude, and the errors' transition."""
    half = Rotation.from_rotvec(0.5 * dt * rate * (1.0 + state[GYRO_SCALE])).as_matrix()
    midway = turn @ half
    force = midway @ (acc - state[ACCEL_BIAS])
    state[POSITION] += (state[VELOCITY] + 0.5 * (force - _GRAVITY) * dt) * dt
    state[VELOCITY] += (force - _GRAVITY) * dt
    transition = np.eye(len(state))
    transition[POSITION, VELOCITY] = np.eye(3) * dt
    transition[VELOCITY, ATTITUDE] = np.cross(force, np.eye(3)) * dt
    transition[VELOCITY, ACCEL_BIAS] = transition[ATTITUDE, GYRO_BIAS] = -midway * dt
    transition[ATTITUDE, GYRO_SCALE] = midway * rate * dt
    return midway @ half, transition
