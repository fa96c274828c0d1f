"""The gyroscope's surfaces, as arrays of quadrilaterals (N, 4, 3) in {3} or {4}, in metres.

Corners run anticlockwise seen from outside.
"""

import math

import numpy as np

from gyro_dynamics.model import Model
from gyrokin_core.arrays import Bools, Floats

_SEGMENTS = 48
_HALF_SECTOR = 0.3  # rad


def frame(model: Model, sides: int, bands: int) -> Floats:
    """The rod, cut into `bands`, and any rings; each a tube with this many `sides`."""
    outline, length = model.outline, model.rod_length
    rod = _cylinder(outline.rod_radius, 0.0, length, sides, bands)
    if not outline.ring_radius:
        return rod
    wire = outline.wire_radius * np.exp(1j * np.linspace(0.0, math.tau, sides + 1))
    equator = _revolve(outline.ring_radius + wire.real, wire.imag, _SEGMENTS)
    rings = np.concatenate([equator, equator[..., [1, 2, 0]]])
    rings[..., 2] += model.masses.centre_height
    return np.concatenate([rod, rings])


def rotor(model: Model, bands: int) -> tuple[Floats, Bools]:
    """The disc, and which of its faces form the red sector that shows its turn."""
    height, half = model.masses.centre_height, 0.5 * model.outline.rotor_thickness
    faces = _cylinder(model.outline.rotor_radius, height - half, height + half, _SEGMENTS, bands)
    x, y, _ = faces.mean(axis=1).T
    return faces, np.abs(np.arctan2(y, x)) < _HALF_SECTOR


def _cylinder(radius: float, bottom: float, top: float, segments: int, bands: int) -> Floats:
    """A closed cylinder along z, whose side and ends are each cut into `bands`."""
    corners, cuts = range(4), np.linspace(0, 3, 3 * bands + 1)
    radii = np.interp(cuts, corners, (0.0, radius, radius, 0.0))
    return _revolve(radii, np.interp(cuts, corners, (bottom, bottom, top, top)), segments)


def _revolve(radii: Floats, heights: Floats, segments: int) -> Floats:
    """Sweep an outline about z. It must run anticlockwise in the plane of radius and height."""
    turn = np.exp(1j * np.linspace(0.0, math.tau, segments + 1))
    across = np.outer(turn, radii)
    grid = np.stack([across.real, across.imag, np.broadcast_to(heights, across.shape)], axis=-1)
    corners = (grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:])
    return np.stack(corners, axis=2).reshape(-1, 4, 3)
