"""A magnetometer's hard and soft iron, from the ellipsoid or the ellipse that its readings lie on.

The fit minimises |soft_iron (mag - hard_iron)| - field_strength, with det soft_iron = 1, as in
Vasconcelos et al., "Geometric approach to strapdown magnetometer calibration in sensor frame"
(IEEE Trans. Aerospace and Electronic Systems 47(2), 2011).
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from gyrokin_core.arrays import Floats, Ints
from gyrokin_core.errors import InputError

_LEAST_COVERAGE = {3: 0.4, 2: 0.75}  # The share of directions, in space and in a plane.
_LARGEST_SCATTER = {3: 0.05, 2: 0.1}  # of the field, by which readings typically miss the fit
_LEAST_LEVERAGE = 0.09  # Two noisy great circles have up to 0.06, and a hemisphere 0.12.
_LARGEST_AXIS_RATIO = 3.0
_FLAT = 0.25  # The spread off a plane, as a share of the spread within it.
_MOST_CELLS, _FEWEST_CELLS = 3000, 40
_GRID = 2**20  # cells along each axis
_BANDS, _SECTORS = 6, 12  # Patches of equal area on the sphere. A circle has twice the sectors.
_OUTLIER = 0.02  # The share of the field beyond which a residual begins to count less.


class IronFit(NamedTuple):
    """field = soft_iron @ (mag - hard_iron) then has nearly one length, `field_strength`."""

    hard_iron: Floats
    soft_iron: Floats
    field_strength: float
    sigmas: dict[str, Floats]
    """The standard deviations of those three. NaN along the axis of a circle."""
    dimensions: int
    """3 for an ellipsoid, or 2 for the ellipse of a turn about one axis."""
    coverage: float
    """The share of all directions, in space or in that plane, that the field came from."""
    is_covered: bool
    """Whether those directions determine the fit."""
    residual: float
    """The readings' robust standard deviation about the fit, in their own unit."""
    radius: float
    """Of the sphere or the circle; where that is undetermined, of the cloud of readings."""

    @property
    def is_close(self) -> bool:
        """Whether the readings lie as near the fit as those of a uniform field do."""
        return self.residual < _LARGEST_SCATTER[self.dimensions] * self.radius


def fit_iron(fields: Floats, known_iron: Floats) -> IronFit:
    """Fit (N, 3) readings in any one unit: as an ellipse, if they form a whole one in a plane.

    Along the axis of that ellipse, `known_iron` is kept.
    """
    readings, weights = _condense(fields)
    if len(readings) < _FEWEST_CELLS:
        raise InputError(f"the magnetometer gave only {len(readings)} distinct readings")
    distances = np.linalg.norm(readings - np.median(readings, axis=0), axis=1)
    near = distances < 5.0 * np.median(distances)
    readings, weights = readings[near], weights[near]
    variances, principal = np.linalg.eigh(np.cov(readings.T, aweights=weights))
    if variances[0] < _FLAT**2 * (variances[1] + variances[2]):
        ellipse = _fit_along(principal[:, 1:], readings, weights, known_iron)
        if ellipse.is_covered and ellipse.is_close:
            return ellipse
    return _fit_along(np.eye(3), readings, weights, known_iron)


def _fit_along(axes: Floats, readings: Floats, weights: Floats, known_iron: Floats) -> IronFit:
    """Within the space or the plane that the columns of `axes` span."""
    middle = np.median(readings, axis=0)
    extent = float(np.median(np.linalg.norm(readings - middle, axis=1)))
    points, dimensions = (readings - middle) @ axes / extent, axes.shape[1]
    centre, matrix, radius, scores = _fit(points, weights)
    corrected = (points - centre) @ matrix
    lengths = np.linalg.norm(corrected, axis=1)
    residual = _robust_sigma(lengths - radius, weights)
    inliers = np.abs(lengths - radius) < max(3.0 * residual, _OUTLIER * radius)
    directions = corrected[inliers] / lengths[inliers, None]
    coverage, stretches = coverage_of(directions), np.linalg.eigvalsh(matrix)
    is_covered = bool(
        coverage >= _LEAST_COVERAGE[dimensions]
        and stretches[-1] < _LARGEST_AXIS_RATIO * stretches[0]
        and (dimensions == 2 or _leverage(directions) >= _LEAST_LEVERAGE)
    )

    unseen = np.eye(3) - axes @ axes.T
    hard_iron = middle + axes @ centre * extent + unseen @ (known_iron - middle)
    soft_iron = axes @ matrix @ axes.T + unseen
    strength = float(np.median(np.linalg.norm((readings - hard_iron) @ soft_iron, axis=1)))
    # Readings from one direction share their errors, so the covariance is clustered by patch. A
    # field that is not uniform errs alike over many patches, which triples the sigma.
    patches = _patches(directions)
    influences = np.array([np.bincount(patches, column) for column in scores[inliers].T])
    covariance = 3.0**2 * influences @ influences.T
    in_view = np.where(np.diag(unseen) > 0.5, np.nan, 1.0)
    spread = np.sqrt(np.diag(covariance))
    sigmas = {
        "hard_iron": in_view
        * extent
        * np.sqrt(np.diag(axes @ covariance[:dimensions, :dimensions] @ axes.T)),
        "soft_iron": np.outer(in_view, in_view) * spread[dimensions + 1 :].max(),
        "field_strength": extent * spread[dimensions],
    }
    return IronFit(
        hard_iron,
        soft_iron,
        strength,
        sigmas,
        dimensions,
        coverage,
        is_covered,
        residual=extent * residual,
        radius=extent * (radius if is_covered else 1.0),
    )


def _condense(fields: Floats) -> tuple[Floats, Floats]:
    """Mean readings in the cells of a grid that coarsens to bound their number, and weights.

    An hour at rest then counts no more than a second of turning, and a lone spike counts less.
    """
    strengths = np.abs(fields).max(axis=1)
    usable = (strengths > 1e-30) & (strengths < 1e30)
    if not usable.any():
        raise InputError("the magnetometer is always zero, NaN or empty")
    sums, counts = fields[usable], np.ones(usable.sum())
    size = 1e-4 * float(np.median(strengths[usable]))
    while True:
        cells = np.clip(sums / counts[:, None] / size + _GRID / 2, 0, _GRID - 1).astype(np.int64)
        members = np.unique(np.ravel_multi_index(cells.T, [_GRID] * 3), return_inverse=True)[1]
        sums = np.column_stack([np.bincount(members, axis) for axis in sums.T])
        counts = np.bincount(members, counts).astype(np.float64)
        if len(counts) <= _MOST_CELLS:
            return sums / counts[:, None], np.minimum(counts, np.percentile(counts, 75))
        size *= 1.5


def _fit(points: Floats, weights: Floats) -> tuple[Floats, Floats, float, Floats]:
    """Centre c, symmetric A with det A = 1, and r, such that |A (p - c)| is nearest r.

    Last comes each point's influence on the unknowns: c, r and the elements of log A.
    """
    count, dimensions = points.shape
    upper = np.triu_indices(dimensions)
    # The start is the sphere that solves |p|^2 = 2 c.p + k, with r^2 = k + |c|^2.
    design = np.column_stack([2.0 * points, np.ones(count)])
    centre = np.linalg.lstsq(design, np.sum(points**2, axis=1), rcond=None)[0][:dimensions]
    radius = float(np.mean(np.linalg.norm(points - centre, axis=1)))
    root_weights = np.sqrt(weights / weights.max())

    def unpack(unknowns: Floats) -> tuple[Floats, Floats, float]:
        # A = exp(S) with S symmetric and traceless, so that A is positive and keeps volumes.
        logarithm = np.zeros((dimensions, dimensions))
        logarithm[upper] = [*unknowns[dimensions + 1 :], 0.0]
        logarithm[-1, -1] = -np.trace(logarithm)
        values, vectors = np.linalg.eigh(logarithm, UPLO="U")
        matrix = vectors * np.exp(np.clip(values, -5.0, 5.0)) @ vectors.T
        return unknowns[:dimensions], matrix, float(unknowns[dimensions])

    def residuals(unknowns: Floats) -> Floats:
        centre, matrix, radius = unpack(unknowns)
        errors = root_weights * (np.linalg.norm((points - centre) @ matrix, axis=1) - radius)
        # Squared, this is Cauchy's loss, log(1 + e^2), which outliers hardly pull on.
        return np.asarray(np.sign(errors) * np.sqrt(np.log1p((errors / _OUTLIER) ** 2)))

    start = np.concatenate([centre, [radius], np.zeros(len(upper[0]) - 1)])
    result = least_squares(residuals, start, method="lm", x_scale=1.0, ftol=1e-6, max_nfev=600)
    return *unpack(result.x), np.linalg.pinv(result.jac).T * result.fun[:, None]


def _robust_sigma(residuals: Floats, weights: Floats) -> float:
    """1.48 times the weighted median of their sizes."""
    order = np.argsort(np.abs(residuals))
    halfway = np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2.0)
    return 1.4826 * abs(float(residuals[order][halfway]))


def coverage_of(directions: Floats) -> float:
    """The share of the sphere's or the circle's patches that these unit vectors reach."""
    patches = _BANDS * _SECTORS if directions.shape[1] == 3 else 2 * _SECTORS
    return len(np.unique(_patches(directions))) / patches


def _patches(directions: Floats) -> Ints:
    azimuths = np.arctan2(directions[:, 1], directions[:, 0]) / (2.0 * np.pi) + 0.5
    if directions.shape[1] == 2:
        return (azimuths * 2 * _SECTORS).astype(np.int64) % (2 * _SECTORS)
    bands = np.minimum((directions[:, 2] + 1.0) / 2.0 * _BANDS, _BANDS - 1).astype(np.int64)
    return bands * _SECTORS + (azimuths * _SECTORS).astype(np.int64) % _SECTORS


def _leverage(directions: Floats) -> float:
    """How firmly these directions hold the least determined unknown; 1 for the whole sphere."""
    _, patches, crowds = np.unique(_patches(directions), return_inverse=True, return_counts=True)
    # The nine unknowns move the surface by the spherical harmonics up to degree 2.
    x, y, z = directions.T
    linear = np.sqrt(3.0) * directions.T
    square = np.sqrt(15.0) * np.array([x * y, y * z, z * x, (x * x - y * y) / 2.0])
    harmonics = np.vstack([np.ones_like(x), linear, square, np.sqrt(1.25) * (3.0 * z * z - 1.0)])
    information = harmonics / crowds[patches] @ harmonics.T / len(crowds)
    return float(np.sqrt(max(np.linalg.eigvalsh(information)[0], 0.0)))
