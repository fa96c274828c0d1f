"""The measured attitude of the frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from gyrokin_core.arrays import Floats, as_floats
from gyrokin_core.errors import InputError
from gyrokin_core.rotations import UNIT_TOLERANCE


@dataclass(frozen=True)
class Measurement:
    """Attitudes of {3} in a ground frame whose z is up, at increasing times in seconds."""

    times: Floats
    quaternions_wxyz: Floats
    axis_only: bool = False
    """True if only the direction of the rod was seen, and not the frame's turn about it."""

    @classmethod
    def from_quaternions(cls, times: ArrayLike, quaternions_wxyz: ArrayLike) -> "Measurement":
        times = _checked_times(times)
        quaternions = as_floats("quaternions", quaternions_wxyz, (len(times), 4))
        lengths = np.hypot.reduce(quaternions, axis=1)
        if (wrong := np.abs(lengths - 1.0) > UNIT_TOLERANCE).any():
            raise InputError(
                f"the quaternion at t = {times[wrong][0]:g} has length {lengths[wrong][0]:g}, not 1"
            )
        return cls(times, quaternions / lengths[:, np.newaxis])

    @classmethod
    def from_angles(
        cls, times: ArrayLike, a: ArrayLike, b: ArrayLike, c: ArrayLike | None = None
    ) -> "Measurement":
        """From Rz(a) Rx(b) Rz(c) in rad, wrapped or not."""
        times = _checked_times(times)
        given = {"a": a, "b": b, "c": np.zeros(len(times)) if c is None else c}
        angles = np.column_stack([as_floats(name, given[name], times.shape) for name in given])
        return cls(times, to_wxyz(Rotation.from_euler("ZXZ", angles % (2 * np.pi))), c is None)

    @property
    def elapsed(self) -> Floats:
        return self.times - float(self.times[0])

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice) -> "Measurement":
        return Measurement(self.times[rows], self.quaternions_wxyz[rows], self.axis_only)

    def between(self, start: float, end: float) -> "Measurement":
        """The part from `start` to `end`, in seconds after the first sample."""
        rows = np.flatnonzero((start <= self.elapsed) & (self.elapsed <= end))
        if len(rows) == 0:
            raise InputError(
                f"nothing lies from {start:g} to {end:g} s of the {self.elapsed[-1]:g} s measured"
            )
        return self[rows[0] : rows[-1] + 1]

    def from_sensor_at(self, rpy: ArrayLike) -> "Measurement":
        """The frame's attitudes, if these are a sensor's with this roll, pitch and yaw in {3}."""
        mounting = Rotation.from_euler("xyz", as_floats("the sensor's angles", rpy, (3,)))
        attitudes = to_rotation(self.quaternions_wxyz) * mounting.inv()
        return Measurement(self.times, to_wxyz(attitudes), self.axis_only)

    def residuals(self, quaternions_wxyz: Floats) -> Floats:
        """The lean about x and y and, if seen, the turn about z to other attitudes; in rad."""
        (w, x, y, z), (own_w, own_x, own_y, own_z) = quaternions_wxyz.T, self.quaternions_wxyz.T
        upright, inverted = w + 1j * z, x + 1j * y
        own_upright, own_inverted = own_w + 1j * own_z, own_x + 1j * own_y
        # The relative quaternion as w + i z and x + i y, split into a lean and a turn about z.
        along = own_upright.conj() * upright + own_inverted.conj() * inverted
        across = own_upright.conj() * inverted - own_inverted * upright.conj()
        lean = 2.0 * across * np.exp(1j * np.angle(along))
        columns = [lean.real, lean.imag] + ([] if self.axis_only else [np.angle(along**2)])
        return np.column_stack(columns)


def to_wxyz(rotation: Rotation) -> Floats:
    xyzw: Floats = rotation.as_quat()
    return np.roll(xyzw, 1, axis=-1)


def to_rotation(quaternions_wxyz: Floats) -> Rotation:
    return Rotation.from_quat(np.roll(quaternions_wxyz, -1, axis=-1))


def _checked_times(times: ArrayLike) -> Floats:
    checked = as_floats("times", times, (None,))
    if len(checked) == 0:
        raise InputError("there are no measurements")
    if (backward := np.flatnonzero(checked[1:] < checked[:-1])).size:
        before, after = checked[backward[0] : backward[0] + 2]
        raise InputError(f"times must not decrease, but {after:.12g} follows {before:.12g}")
    return checked
