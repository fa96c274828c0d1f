"""The least-squares problem: the unknowns as one vector, and the misfit of a guess at them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gyro_dynamics.fitting.descent import Guess, descend
from gyro_dynamics.fitting.measurement import Measurement
from gyro_dynamics.kernels.angles import angle_rates
from gyro_dynamics.model import GRAVITY, Gyroscope
from gyro_dynamics.simulation import simulate
from gyro_dynamics.trajectory import Trajectory
from gyrokin_core.arrays import Floats
from gyrokin_core.rotations import from_rotation_vector, multiply

ATTITUDE = slice(0, 3)
"""A rotation vector from the first measured attitude."""
RATE = slice(3, 6)
"""The frame's angular velocity in {3}."""
SPIN = 6
FRICTION = slice(7, None)
"""Each in units of `Problem.friction_units`."""

LARGEST_RATE = 3000.0
_LARGEST_FRICTION = 1000.0
# Vague priors keep a value that the data say nothing about finite, and its uncertainty large.
_PRIOR_ATTITUDE, _PRIOR_RATE, _PRIOR_FRICTION = 10.0, 2000.0, 100.0


class Problem:
    """Fits the starting state, and those friction coefficients of a gyroscope that are named."""

    def __init__(self, gyroscope: Gyroscope, friction: Sequence[str], first_wxyz: Floats) -> None:
        self._gyroscope, self._first_attitude = gyroscope, tuple(first_wxyz.tolist())
        self.friction = friction
        body = replace(gyroscope, gravity=GRAVITY).body
        self.pendulum_rate = math.sqrt(body.weight_moment / body.ix)
        """The scale of the frame's rates, in rad/s."""
        self.typical_spin = 2.0 * self.pendulum_rate * body.ix / body.rotor
        rates = {
            "bearing_viscous": self.typical_spin,
            "pivot_viscous": self.pendulum_rate,
            "rotor_drag": self.typical_spin**2,
            "frame_drag": self.pendulum_rate**2,
        }
        self.friction_units = (
            1e-3 * body.weight_moment / np.array([rates.get(n, 1) for n in friction])
        )
        """The coefficients that give a thousandth of gravity's moment at a typical rate."""
        self._prior = self.unknowns(_PRIOR_ATTITUDE, _PRIOR_RATE, _PRIOR_RATE, _PRIOR_FRICTION)
        self._bounds = (
            self.unknowns(-np.inf, -LARGEST_RATE, -LARGEST_RATE, 0.0),
            self.unknowns(np.inf, LARGEST_RATE, LARGEST_RATE, _LARGEST_FRICTION),
        )

    def unknowns(
        self, attitude: Floats | float, rate: Floats | float, spin: float, friction: float
    ) -> Floats:
        vector = np.full(FRICTION.start + len(self.friction), friction)
        vector[ATTITUDE], vector[RATE], vector[SPIN] = attitude, rate, spin
        return vector

    def state(self, unknowns: Floats) -> Floats:
        """a, b, c, d and their rates. Nothing shows d, which is taken as zero."""
        turn = from_rotation_vector(tuple(unknowns[ATTITUDE].tolist()))
        w, x, y, z = multiply(self._first_attitude, turn)
        half_sum, half_difference = math.atan2(z, w), math.atan2(y, x)
        tilt = 2.0 * math.atan2(math.hypot(x, y), math.hypot(w, z))
        # Exactly upright, the angles' rates could not express every angular velocity.
        tilt = min(max(tilt, 1e-9), math.pi - 1e-9)
        angles = (half_sum + half_difference, tilt, half_sum - half_difference)
        wx, wy, wz = unknowns[RATE].tolist()
        return np.array([*angles, 0.0, *angle_rates(angles, (wx, wy, wz)), unknowns[SPIN] - wz])

    def gyroscope(self, unknowns: Floats) -> Gyroscope:
        values = dict(zip(self.friction, unknowns[FRICTION] * self.friction_units, strict=True))
        return replace(self._gyroscope, friction=replace(self._gyroscope.friction, **values))

    def trajectory(self, unknowns: Floats, times: Floats) -> Trajectory:
        return simulate(self.gyroscope(unknowns), self.state(unknowns), times)

    def residuals(self, unknowns: Floats, measured: Measurement) -> Floats:
        return measured.residuals(self.trajectory(unknowns, measured.times).quaternions_wxyz)

    def refine(self, unknowns: Floats, measured: Measurement, noise: Floats, steps: int) -> Guess:
        """Descend from a guess. `noise` is the standard deviation of each column of residuals.

        The misfit is the residuals over their noise, and then the unknowns over their priors.
        """

        def misfit(guess: Floats) -> Floats:
            return np.append(self.residuals(guess, measured) / noise, guess / self._prior)

        return descend(misfit, unknowns, self._bounds, steps)
