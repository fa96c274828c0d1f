"""What every gyroscope and top has: mass, inertia and friction, in SI units."""

import math
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gyro_dynamics.kernels.layout import Body, Contact, Loads
from gyro_dynamics.quantities import check_quantities, quantity
from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError
from gyrokin_core.vectors import ZERO, Vector

GRAVITY = 9.81
MAX_RATE = 1e4
"""The fastest that a start may turn, in rad/s, and that friction may damp it, in 1/s."""

MASS = ("kg", 1e-6, 1e4)
LENGTH = ("m", 1e-5, 100.0)
_LEAST_CREEP = 0.01
_STICKING_TIME = 0.002
_VISCOUS, _DRY, _DRAG, _CREEP = range(4)
_CONTACT_OF_FRICTION = (0, 0, 1, 1, 2, 1)
_TERM_OF_FRICTION = (_VISCOUS, _DRY, _VISCOUS, _DRY, _DRAG, _DRAG)


@dataclass(frozen=True)
class Friction:
    """Moments that oppose the motion. Viscous ones grow with the rate, drag with its square."""

    bearing_viscous: float = quantity(0.0, "Viscous friction in the bearing", "N m s", 0.0, 1e3)
    bearing_dry: float = quantity(0.0, "Dry friction in the bearing", "N m", 0.0, 1e3)
    pivot_viscous: float = quantity(0.0, "Viscous friction at the pivot", "N m s", 0.0, 1e3)
    pivot_dry: float = quantity(0.0, "Dry friction at the pivot", "N m", 0.0, 1e3)
    rotor_drag: float = quantity(0.0, "Air drag on the rotor's spin", "N m s^2", 0.0, 1e3)
    frame_drag: float = quantity(0.0, "Air drag on the frame", "N m s^2", 0.0, 1e3)

    def __post_init__(self) -> None:
        check_quantities(self)


class Masses(NamedTuple):
    """How the mass is spread. Inertias are principal moments about G in {3}, in kg m^2."""

    total: float
    centre_height: float
    """L, from the pivot O to the centre of mass G."""
    inertia: Vector
    """Of both bodies about x and y, and of the frame alone about z."""
    rotor: float
    rotor_inertia: Vector


class Outline(NamedTuple):
    """The sizes that are drawn, in m. A ring radius of zero means that there are no rings."""

    rod_radius: float
    rotor_radius: float
    rotor_thickness: float
    ring_radius: float = 0.0
    wire_radius: float = 0.0


class Model(ABC):
    """A rotor in a frame that stands on a ball joint: a `Gyroscope` or a `Top`."""

    rod_length: float
    gravity: float
    friction: Friction

    def __post_init__(self) -> None:
        check_quantities(self)
        if self.damping_rate > MAX_RATE:
            raise InputError(
                f"friction this strong would stop this gyroscope in {1 / self.damping_rate:.1g} s; "
                f"the least is {1 / MAX_RATE:g} s"
            )

    @property
    @abstractmethod
    def masses(self) -> Masses:
        """The mass, its centre and the inertias."""

    @property
    @abstractmethod
    def outline(self) -> Outline:
        """The sizes to draw."""

    @abstractmethod
    def doubts(self) -> list[str]:
        """A sentence for each thing that no real gyroscope would have, such as a wrong unit."""

    @abstractmethod
    def with_spin_inertia(self, inertia: float) -> "Model":
        """A copy whose rotor has this inertia about its axis, in kg m^2."""

    def inertia_tensors(self) -> dict[str, Vector]:
        """The diagonals in {3}, in kg m^2, of each body about G and O. The rest is zero."""
        mass, height, (ix, iy, iz), rotor_mass, rotor = self.masses
        bodies = {"whole": (mass, (ix, iy, iz + rotor[2]))}
        if self.has_frame:
            frame = (ix - rotor[0], iy - rotor[1], iz)
            bodies = {"frame": (mass - rotor_mass, frame), "rotor": (rotor_mass, rotor), **bodies}
        tensors: dict[str, Vector] = {}
        for name, (own_mass, (x, y, z)) in bodies.items():
            shift = own_mass * height**2
            tensors |= {f"{name} about G": (x, y, z), f"{name} about O": (x + shift, y + shift, z)}
        return tensors

    @property
    def has_frame(self) -> bool:
        """False for a plain top. Its {3} only carries the axis, and keeps its rate about it."""
        return self.body.iz > 0.0

    @cached_property
    def body(self) -> Body:
        """The inertias about O, by the parallel axis theorem, and gravity's moment."""
        mass, height, (ix, iy, iz), _, rotor = self.masses
        shift = mass * height**2
        return Body(ix + shift, iy + shift, iz, rotor[2], mass * self.gravity * height)

    @cached_property
    def loads(self) -> Loads:
        """The friction, contact by contact."""
        coefficients = astuple(self.friction)
        rows = self.contacts(np.array(coefficients)).tolist()
        bearing, pivot, air = (Contact(*row) for row in rows)
        return Loads(any(coefficients), bearing, pivot, air, ZERO, ZERO)

    @cached_property
    def least_inertia(self) -> float:
        """The inertia that a moment in the bearing meets. No other moment meets less."""
        ix, iy, iz, rotor, _ = self.body
        return 1.0 / (1.0 / min(ix, iy, iz or math.inf) + 1.0 / rotor)

    @cached_property
    def damping_rate(self) -> float:
        """A bound on how fast viscous friction, and drag at 1 rad/s, stop the motion; in 1/s."""
        contacts = (self.loads.bearing, self.loads.pivot, self.loads.air)
        gain = sum(each.viscous + each.drag * math.hypot(1.0, each.creep) for each in contacts)
        return gain / self.least_inertia

    def contacts(self, coefficients: Floats) -> Floats:
        """The `Contact`s of the bearing, the pivot and the air, (..., 3, 4), for other friction.

        The last axis of `coefficients` holds the fields of a `Friction`.
        """
        rows = np.zeros((*coefficients.shape[:-1], 3, 4))
        rows[..., _CONTACT_OF_FRICTION, _TERM_OF_FRICTION] = coefficients
        # Dry friction fades below the rate that it would remove in the sticking time. The
        # equations then stay smooth, and are no stiffer for a strong friction than for a weak one.
        rows[..., _CREEP] = _LEAST_CREEP + _STICKING_TIME * rows[..., _DRY] / self.least_inertia
        return rows
