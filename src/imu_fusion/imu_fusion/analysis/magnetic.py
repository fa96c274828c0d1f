"""What a level robot's circles show of its magnetometer, and its axes against the gyro's."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError
from imu_fusion.analysis.ellipsoid import IronFit, condense, scatter_of
from imu_fusion.analysis.rests import BIN
from imu_fusion.calibration import Calibration
from imu_fusion.checks.agreement import AXES, integrate

_SECTORS, _LEAST_SECTORS = 24, 18
_FLATTEST = 0.25  # The spread off the plane, as a share of the circle's radius.
_LARGEST_SCATTER = 0.1
_SPAN = round(0.6 / BIN)
_LEAST_TURN = 0.15  # rad in a span
_MOST_SPANS = 600
_LARGEST_MISS = 0.25  # Of the field's change over a span.
_LARGEST_DOUBT = 0.05  # rad


def fit_circle(fields: Floats, known_iron: Floats) -> IronFit:
    """The iron in the plane of a turn about one axis. Along that axis, `known_iron` is kept."""
    readings, weights = condense([fields])
    middle = np.average(readings, axis=0, weights=weights)
    axes = np.linalg.svd((readings - middle) * np.sqrt(weights)[:, None], full_matrices=False)[2]
    if len(readings) < 2 * _SECTORS:
        raise InputError("the magnetometer hardly changed")
    plane, normal = axes[:2], axes[2]
    size = float(np.median(np.linalg.norm(readings - middle, axis=1)))
    points = (readings - middle) @ plane.T / size

    def stretch(unknowns: Floats) -> Floats:
        a, b = unknowns[3:]
        size = float(np.sqrt(1.0 + a * a + b * b))
        return np.array([[size + a, b], [b, size - a]])

    def misfit(unknowns: Floats) -> Floats:
        lengths: Floats = np.linalg.norm((points - unknowns[:2]) @ stretch(unknowns), axis=1)
        return lengths - float(unknowns[2])

    unknowns = least_squares(misfit, [0.0, 0.0, 1.0, 0.0, 0.0], loss="cauchy", f_scale=0.05).x
    level = (points - unknowns[:2]) @ stretch(unknowns)
    sectors = np.unique(np.arctan2(*level.T) * _SECTORS // (2.0 * np.pi))
    scatter = scatter_of(np.linalg.norm(level, axis=1), weights)
    is_flat = np.std((readings - middle) @ normal) < _FLATTEST * size * unknowns[2]
    is_round = np.hypot(*unknowns[3:]) < 0.5 and scatter < _LARGEST_SCATTER
    if len(sectors) < _LEAST_SECTORS or not (is_flat and is_round):
        raise InputError("the readings form no whole circle either")
    centre = middle + size * unknowns[:2] @ plane
    hard_iron = centre + normal * (normal @ (known_iron - centre))
    soft_iron = plane.T @ stretch(unknowns) @ plane + np.outer(normal, normal)
    strength = float(np.median(np.linalg.norm((readings - hard_iron) @ soft_iron, axis=1)))
    calibration = Calibration(
        hard_iron=tuple(hard_iron), soft_iron=soft_iron.tolist(), field_strength=strength
    )
    before = scatter_of(np.linalg.norm(readings @ plane.T, axis=1), weights)
    return IronFit(calibration, len(sectors) / _SECTORS, before, scatter)


class AxesFit(NamedTuple):
    matrix: Floats
    """From the magnetometer's axes to the gyro's."""
    dip: float
    """How far the field then points below the horizon, rad."""


def fit_axes(fields: Floats, angles: Floats, forces: Floats) -> AxesFit:
    """The rotation under which the field, free of iron, turns as the gyro says.

    Each argument has a row a bin: the field or NaN, the turn as a rotation vector, and the force.
    """
    known = np.flatnonzero(np.isfinite(fields[:, 0]))
    firsts = known[:: max(1, len(known) // _MOST_SPANS)]
    lasts = known[np.minimum(np.searchsorted(known, firsts + _SPAN), len(known) - 1)]
    midway = 0.5 * (angles[1:] + angles[:-1])
    spans = [(a, b) for a, b in zip(firsts, lasts, strict=True) if 0 < b - a < 4 * _SPAN]
    spans = [
        (a, b) for a, b in spans if _LEAST_TURN < np.linalg.norm(midway[a:b].sum(axis=0)) < np.inf
    ]
    if len(spans) < 10:
        raise InputError("the sensor hardly turned")
    turns = np.array([integrate(np.eye(3)[None], midway[None, a:b])[0, 0] for a, b in spans])
    before, after = (fields / np.nanmedian(np.linalg.norm(fields, axis=1)))[np.transpose(spans)]

    def misses(matrix: Floats) -> Floats:
        return np.asarray(np.einsum("nij,nj->ni", turns, before @ matrix.T) - after @ matrix.T)

    start = min(
        AXES[np.linalg.det(AXES) > 0],
        key=lambda each: np.median(np.square(misses(each)).sum(axis=1)),
    )

    def turned(vector: Floats) -> Floats:
        return np.asarray(Rotation.from_rotvec(vector).as_matrix() @ start)

    result = least_squares(
        lambda x: misses(turned(x)).ravel(), np.zeros(3), loss="cauchy", f_scale=0.02
    )
    miss = np.median(np.linalg.norm(misses(turned(result.x)), axis=1))
    weakest = np.sqrt(max(np.linalg.eigvalsh(result.jac.T @ result.jac)[0], 1e-12))
    if miss > _LARGEST_MISS * np.median(np.linalg.norm(after - before, axis=1)):
        raise InputError("under no mounting does the field turn as the gyro says")
    if miss * np.sqrt(_SPAN) / weakest > _LARGEST_DOUBT:
        raise InputError("the turns were too much about one axis")
    field, force = fields[known] @ turned(result.x).T, forces[known]
    cosines = (
        np.sum(field * force, axis=1)
        / np.linalg.norm(field, axis=1)
        / np.linalg.norm(force, axis=1)
    )
    return AxesFit(turned(result.x), -float(np.arcsin(np.nanmedian(cosines))))
