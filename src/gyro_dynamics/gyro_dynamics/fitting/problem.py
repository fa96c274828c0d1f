"""The least-squares problem: the unknowns as one vector, their priors, and the residuals.

A subclass for each kind of record adds the model of its sensor, and the first guesses.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Generic, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gyro_dynamics.fitting.least_squares import Minimum, minimize
from gyro_dynamics.fitting.measurement import Measurement, SomeRecord, to_wxyz
from gyro_dynamics.fitting.noise import cauchy, robust_sigma
from gyro_dynamics.kernels import layout
from gyro_dynamics.kernels.angles import angle_rates
from gyro_dynamics.kernels.ensemble import propagate
from gyro_dynamics.model import GRAVITY, Friction, Model
from gyro_dynamics.quantities import quantities
from gyro_dynamics.simulation import empty_series
from gyrokin_core.arrays import Floats

ATTITUDE = slice(0, 3)
"""The rotation vector of {3} in {0}."""
RATE = slice(3, 6)
"""The frame's angular velocity in {3}."""
TURN_RATE, SPIN, ROTOR_ANGLE = 5, 6, 7
INERTIA = 8
"""The logarithm of the rotor's axial inertia over the model's."""
FRICTION = slice(9, 15)
"""In `friction_units`."""
SENSOR = slice(15, None)

FRICTION_NAMES = tuple(quantities(Friction))
LARGEST_RATE = 3000.0
_TOLERANCE, ROUGH_TOLERANCE = 1e-9, 1e-4


class Prior(NamedTuple):
    """Most are vague, and only keep finite a value that the data say nothing about.

    An unknown whose `sigma` is zero is not fitted, and stays at its `mean`.
    """

    mean: float
    sigma: float
    low: float = -math.inf
    high: float = math.inf


class Value(NamedTuple):
    """A fitted value in the user's terms."""

    value: float
    unit: str
    scale: float = 0.0
    """What its uncertainty is judged against, if that is more than its size."""


@dataclass(frozen=True)
class Problem(ABC, Generic[SomeRecord]):
    """Fits the state at one time, the friction coefficients that are named, and the sensor."""

    model: Model
    friction: Sequence[str]
    record: SomeRecord
    epoch: float
    """The time of the state. The motion is followed both ways from there."""
    on_rotor: bool = False
    """Whether the sensor turns with the rotor."""
    is_still: bool = False
    """Whether the rod has been found to move by no more than the noise."""
    uses_rotor_columns: bool = False
    """Whether the record's `rotor_angles` or `spins` give one more column of residuals."""

    @abstractmethod
    def guesses(self, part: SomeRecord) -> list[Floats]:
        """Starts for the search, from a short part of the record that begins at the epoch."""

    @abstractmethod
    def compare(self, motions: Floats, sensors: Floats, part: SomeRecord) -> Floats:
        """The residuals of motions, (..., N, COLUMNS), each read by a sensor; of order one."""

    def sensor_priors(self) -> list[Prior]:
        return []

    def sensor_values(self, unknowns: Floats) -> dict[str, Value]:
        """What the user is told of the sensor."""
        return {}

    def remarks(self, minima: Sequence[Floats]) -> Iterator[str]:
        """What this sensor cannot show, given the unknowns that fit about equally well."""
        return iter(())

    def robust_sigma(self, residuals: Floats) -> Floats:
        """The standard deviation of each column."""
        return robust_sigma(residuals, len(self.free))

    @cached_property
    def weight_moment(self) -> float:
        """Gravity's moment in N m, or a typical one if the model is balanced or weightless."""
        mass, height, *_ = self.model.masses
        return mass * GRAVITY * max(abs(height), 0.05 * self.model.rod_length)

    @cached_property
    def pendulum_rate(self) -> float:
        """The scale of the frame's rates, in rad/s."""
        return math.sqrt(self.weight_moment / self.model.body.ix)

    @cached_property
    def typical_spin(self) -> float:
        return 2.0 * self.pendulum_rate * self.model.body.ix / self.model.body.rotor

    @property
    def first_span(self) -> float:
        """The seconds over which the residuals have few enough minima for `guesses`."""
        return 3.0 / self.pendulum_rate

    @property
    def hides_turn(self) -> bool:
        """Whether there is a frame that can turn about the rod unseen."""
        return self.model.has_frame and (self.record.axis_only or self.on_rotor)

    @property
    def measures_spin(self) -> bool:
        """If so, the motion need not give the spin, and gives the rotor's inertia instead."""
        return self.uses_rotor_columns

    @cached_property
    def friction_units(self) -> Floats:
        """The coefficients that give a thousandth of gravity's moment at a typical rate."""
        spin, swing = self.typical_spin, self.pendulum_rate
        rates = (spin, 1.0, swing, 1.0, spin**2, swing**2)
        return np.array([1e-3 * self.weight_moment / rate for rate in rates])

    def priors(self) -> list[Prior]:
        """One for each unknown."""
        rate = Prior(0.0, 2000.0, -LARGEST_RATE, LARGEST_RATE)
        turn_rate = rate if self.model.has_frame else Prior(0.0, 0.0)
        if self.hides_turn:
            turn_rate = rate._replace(sigma=0.07 * self.pendulum_rate)
        inertia = Prior(0.0, 0.4 if self.measures_spin else 0.0, -3.0, 3.0)
        priors = [*[Prior(0.0, 10.0)] * 3, rate, rate, turn_rate, rate, Prior(0.0, 0.0), inertia]
        given = astuple(self.model.friction) / self.friction_units
        for name, coefficient in zip(FRICTION_NAMES, given, strict=True):
            # Bearing friction only moves momentum from the rotor to the frame.
            unseen = self.hides_turn and not self.measures_spin and name.startswith("bearing")
            fitted = Prior(0.0, 3.0 if unseen else 100.0, 0.0, 1000.0)
            priors.append(fitted if name in self.friction else Prior(coefficient, 0.0))
        return priors + self.sensor_priors()

    @cached_property
    def free(self) -> np.ndarray:
        """The indices of the unknowns that are fitted."""
        return np.flatnonzero(self._priors[1])

    def unknowns(self, attitudes: Rotation, rates: Floats, spins: Floats) -> Floats:
        """A row for each of the `spins`, with the priors' means for the rest."""
        rows = np.tile(self._priors[0], (len(spins), 1))
        rows[:, ATTITUDE], rows[:, RATE], rows[:, SPIN] = attitudes.as_rotvec(), rates, spins
        return rows

    def gyroscope(self, unknowns: Floats) -> Model:
        """The model with the fitted friction and inertia."""
        fitted = dict(zip(FRICTION_NAMES, unknowns[FRICTION] * self.friction_units, strict=True))
        model = self.model
        friction = replace(model.friction, **{name: fitted[name] for name in self.friction})
        if unknowns[INERTIA]:
            model = model.with_spin_inertia(model.body.rotor * math.exp(unknowns[INERTIA]))
        return replace(model, friction=friction)  # type: ignore[type-var]

    def state(self, unknowns: Floats, time: float) -> Floats:
        """a, b, c, d and their rates at any time. d is counted from there."""
        w, x, y, z, wx, wy, wz, spin, _ = self.motions(unknowns, np.array([time]))[0].tolist()
        half_sum, half_difference = math.atan2(z, w), math.atan2(y, x)
        a, c = (math.remainder(half_sum + sign * half_difference, math.tau) for sign in (1, -1))
        # Exactly upright, the angles' rates could not express every angular velocity.
        b = min(max(2.0 * math.atan2(math.hypot(x, y), math.hypot(w, z)), 1e-9), math.pi - 1e-9)
        return np.array([a, b, c, 0.0, *angle_rates((a, b, c), (wx, wy, wz)), spin - wz])

    def motions(self, unknowns: Floats, times: Floats, tolerance: float = _TOLERANCE) -> Floats:
        """The columns of `layout` at each time, for one or more rows of unknowns.

        Beyond a runaway they are those of the epoch, which fit badly.
        """
        rows = np.atleast_2d(unknowns)[:, : SENSOR.start]
        # A row that differs from the first in its sensor alone needs no simulation of its own.
        is_new = np.append(True, (rows[1:] != rows[0]).any(axis=1))
        rows = rows[is_new]
        attitudes = to_wxyz(Rotation.from_rotvec(rows[:, ATTITUDE]))
        starts = np.hstack([attitudes, rows[:, RATE.start : INERTIA]])
        bodies = self.model.body + np.expm1(rows[:, [INERTIA]]) * self._body_per_inertia
        contacts = self.model.contacts(rows[:, FRICTION] * self.friction_units)
        motions = np.repeat(starts[:, np.newaxis], len(times), axis=1)
        series = empty_series(tolerance)
        propagate(series, bodies, contacts, starts, tolerance, times - self.epoch, motions)
        if unknowns.ndim == 1:
            return np.asarray(motions[0])
        return motions if is_new.all() else motions[np.where(is_new, np.cumsum(is_new) - 1, 0)]

    def residuals(self, unknowns: Floats, part: SomeRecord) -> Floats:
        """A row for each sample, for one or more rows of unknowns."""
        motions = self.motions(unknowns, part.times)
        residuals = self.compare(motions, unknowns[..., SENSOR], part)
        if self.uses_rotor_columns:
            rotor = self.rotor_residuals(motions, part)[..., np.newaxis]
            residuals = np.concatenate([residuals, rotor], axis=-1)
        return residuals

    def rough_costs(self, starts: Floats, part: SomeRecord) -> Floats:
        """How badly each of many starts fits, in each column; quickly, and robust to outliers."""
        motions = self.motions(starts, part.times, ROUGH_TOLERANCE)
        return np.asarray(np.abs(self.compare(motions, starts[0, SENSOR], part)).sum(axis=1))

    def rotor_residuals(self, motions: Floats, part: SomeRecord) -> Floats:
        """The model's spin less the measured one; or else its rotor's angle, but for a constant."""
        if part.rotor_angles is None:
            assert part.spins is not None
            return np.abs(motions[..., layout.SPIN]) - np.abs(part.spins)
        lead = motions[..., layout.ROTOR_ANGLE] - part.rotor_angles
        if self.on_rotor and isinstance(part, Measurement):
            lead += replace(part, axis_only=False).residuals(motions[..., layout.ATTITUDE])[..., 2]
        lead = np.unwrap(lead)
        return np.asarray(lead - lead.mean(axis=-1, keepdims=True))

    def refine(
        self,
        guess: Floats,
        part: SomeRecord,
        noise: Floats,
        steps: int,
        *,
        robust: bool = True,
        pin: Prior | None = None,
    ) -> Minimum:
        """The nearest minimum. `noise` is the standard deviation of each column of residuals.

        Its residuals are the record's over their noise, then the unknowns' over their priors, and
        last the spin's from any `pin`. Its Jacobian has a column for each of the `free` unknowns.
        """
        mean, sigma, low, high = self._priors[:, self.free]

        def completed(fitted: Floats) -> Floats:
            unknowns = np.tile(self._priors[0], (len(fitted), 1))
            unknowns[:, self.free] = fitted
            return unknowns

        def weighted(fitted: Floats) -> Floats:
            unknowns = completed(fitted)
            errors = self.residuals(unknowns, part) / noise
            blocks = [cauchy(errors) if robust else errors]
            blocks.append(cauchy(((fitted - mean) / sigma)[..., np.newaxis]))
            if pin:
                blocks.append((unknowns[:, SPIN] - pin.mean) / pin.sigma)
            return np.hstack([block.reshape(len(fitted), -1) for block in blocks])

        minimum = minimize(weighted, guess[self.free], low, high, steps)
        return minimum._replace(unknowns=completed(minimum.unknowns[np.newaxis])[0])

    @cached_property
    def _priors(self) -> Floats:
        return np.array(self.priors()).T

    @cached_property
    def _body_per_inertia(self) -> Floats:
        """How the `Body` changes when the rotor's axial inertia grows by its own size."""
        lighter = self.model.with_spin_inertia(0.99 * self.model.body.rotor)
        return np.asarray(100.0 * np.subtract(self.model.body, lighter.body))
