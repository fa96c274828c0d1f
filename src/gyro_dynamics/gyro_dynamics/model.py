"""The gyroscope: its parts, their inertia, and its friction. SI units throughout."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

from gyro_dynamics.kernels.layout import Body, Contact, Loads
from gyro_dynamics.quantities import check_quantities, check_range, quantity
from gyrokin_core.errors import InputError
from gyrokin_core.vectors import ZERO, Vector

GRAVITY = 9.81
MAX_RATE = 1e4
"""The fastest that a start may turn, in rad/s, and that friction may damp it, in 1/s."""

_MASS = ("kg", 1e-6, 1e4)
_LENGTH = ("m", 1e-5, 100.0)
_LEAST_CREEP = 0.01
_STICKING_TIME = 0.002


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


@dataclass(frozen=True)
class Gyroscope:
    """A rotor in a frame of a rod and two rings, standing on a ball joint at the rod's end, O.

    Every part is centred on G, half way up the rod. The defaults are those of a 69 g toy.
    """

    rotor_mass: float = quantity(0.045, "Mass of the rotor", *_MASS)
    rotor_radius: float = quantity(0.027, "Radius of the rotor", *_LENGTH)
    rotor_thickness: float = quantity(0.0063, "Thickness of the rotor", *_LENGTH)
    rod_mass: float = quantity(0.0064, "Mass of the rod", *_MASS)
    rod_length: float = quantity(0.086, "Length of the rod", *_LENGTH)
    rod_radius: float = quantity(0.0012, "Radius of the rod", *_LENGTH)
    meridian_mass: float = quantity(0.0088, "Mass of the ring whose axis is y", *_MASS)
    equator_mass: float = quantity(0.0088, "Mass of the ring whose axis is z", *_MASS)
    ring_radius: float = quantity(0.032, "Major radius of both rings", *_LENGTH)
    wire_radius: float = quantity(0.0012, "Minor radius of both rings", *_LENGTH)
    gravity: float = quantity(GRAVITY, "Acceleration of gravity", "m/s^2", 0.0, 1e3)
    friction: Friction = field(default_factory=Friction)

    def __post_init__(self) -> None:
        check_quantities(self)
        if self.damping_rate > MAX_RATE:
            raise InputError(
                f"friction this strong would stop this gyroscope in {1 / self.damping_rate:.1g} s; "
                f"the least is {1 / MAX_RATE:g} s"
            )

    def with_frame_mass(self, mass: float) -> "Gyroscope":
        """A copy whose rod and rings share this mass by volume."""
        mass = check_range("frame_mass", mass, *_MASS)
        rod = self.rod_radius**2 * self.rod_length
        ring = self.wire_radius**2 * math.tau * self.ring_radius
        share = mass / (rod + 2.0 * ring)
        return replace(
            self, rod_mass=rod * share, meridian_mass=ring * share, equator_mass=ring * share
        )

    @property
    def mass(self) -> float:
        return self.rotor_mass + self.rod_mass + self.meridian_mass + self.equator_mass

    @property
    def centre_height(self) -> float:
        """L, from O to G."""
        return 0.5 * self.rod_length

    @property
    def rotor_inertia(self) -> Vector:
        """Principal moments about G."""
        across, axial = _cylinder(self.rotor_mass, self.rotor_radius, self.rotor_thickness)
        return (across, across, axial)

    @property
    def frame_inertia(self) -> Vector:
        """Principal moments about G, in {3}."""
        rod_across, rod_axial = _cylinder(self.rod_mass, self.rod_radius, self.rod_length)
        ring_across = 0.5 * self.ring_radius**2 + 0.625 * self.wire_radius**2
        ring_axial = self.ring_radius**2 + 0.75 * self.wire_radius**2
        return (
            rod_across + (self.meridian_mass + self.equator_mass) * ring_across,
            rod_across + self.meridian_mass * ring_axial + self.equator_mass * ring_across,
            rod_axial + self.meridian_mass * ring_across + self.equator_mass * ring_axial,
        )

    @cached_property
    def body(self) -> Body:
        """The inertias about O, by the parallel axis theorem, and gravity's moment."""
        frame, rotor = self.frame_inertia, self.rotor_inertia
        shift = self.mass * self.centre_height**2
        return Body(
            ix=frame[0] + rotor[0] + shift,
            iy=frame[1] + rotor[1] + shift,
            iz=frame[2],
            rotor=rotor[2],
            weight_moment=self.mass * self.gravity * self.centre_height,
        )

    @cached_property
    def loads(self) -> Loads:
        """The friction, contact by contact."""
        friction = self.friction
        return Loads(
            active=friction != Friction(),
            bearing=self._contact(friction.bearing_viscous, friction.bearing_dry, 0.0),
            pivot=self._contact(friction.pivot_viscous, friction.pivot_dry, friction.frame_drag),
            air=self._contact(0.0, 0.0, friction.rotor_drag),
            ground_torque=ZERO,
            frame_torque=ZERO,
        )

    @cached_property
    def least_inertia(self) -> float:
        """The inertia that a moment in the bearing meets. No other moment meets less."""
        return 1.0 / (1.0 / min(self.body.ix, self.body.iy, self.body.iz) + 1.0 / self.body.rotor)

    @cached_property
    def damping_rate(self) -> float:
        """A bound on how fast viscous friction, and drag at 1 rad/s, stop the motion; in 1/s."""
        contacts = (self.loads.bearing, self.loads.pivot, self.loads.air)
        gain = sum(each.viscous + each.drag * math.hypot(1.0, each.creep) for each in contacts)
        return gain / self.least_inertia

    def _contact(self, viscous: float, dry: float, drag: float) -> Contact:
        # Dry friction fades below the rate that it would remove in the sticking time. The
        # equations then stay smooth, and are no stiffer for a strong friction than for a weak one.
        creep = _LEAST_CREEP + _STICKING_TIME * dry / self.least_inertia
        return Contact(viscous, dry, drag, creep)


def _cylinder(mass: float, radius: float, length: float) -> tuple[float, float]:
    """The moments of inertia across the axis and about it."""
    return mass * (3.0 * radius**2 + length**2) / 12.0, 0.5 * mass * radius**2
