"""What goes into the front end, and what comes out.

A reading is what arrived at one moment, in the device's own units: a message, or a line of a log.
It is a row of `WIDTH` numbers, and readings go to the front end in the order of their arrival.
Each one that carries rates becomes a sample, in SI units and with the other sensors paired to it.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gyrokin_core.arrays import Bools, Floats, Ints
from gyrokin_core.jit import jit, jit_lean, jit_part
from gyrokin_core.records import store, vector
from gyrokin_core.rotations import Quaternion, conjugate, normalize, rotate
from gyrokin_core.vectors import Z_AXIS, Vector

# The columns of a reading.
CARRIES = 0  # The bits below.
STAMP = 1  # s, on the sensor's clock
ARRIVAL = 2  # s: stands in for a stamp that is zero or stuck. NaN if stamps are to be believed.
STEP = 3  # s since the sample before, if that is known; else NaN, and the stamps tell it
GYR = 4  # 3
ACC = 7  # 3
UP = 10  # 3: the device's own estimate of the direction against gravity, or NaN
MAG = 13  # 3, in the magnetometer's axes
VELOCITY = 16  # 3, m/s, in the odometry's axes
NANOSECONDS = 19  # Those of a message's stamp, which STAMP is too coarse to hold exactly.
WIDTH = 20

LARGEST_READING = 1e9  # In any unit; what lies beyond is taken as damaged, like NaN.

# What a reading carries.
RATES = 1
FORCE = 2
VERTICAL = 4
FIELD = 8
ODOMETRY = 16
EVERY_SENSOR = RATES | FORCE | VERTICAL | FIELD | ODOMETRY
DISCONTINUITY = 32  # The sensor was put elsewhere, as a simulator's is when it is reset.

# The flags of a sample.
DOUBTED = 1  # Its readings are known to be wrong, and cannot be mended.
REWOUND = 2  # Time went back, as in a looping bag, and all that was learnt before is void.

ABSENT: Vector = (math.nan, math.nan, math.nan)
BLOCK_SIZE = 4096


class Samples(NamedTuple):
    """N consecutive samples. Vectors are (N, 3), in the gyro's axes, and NaN where absent."""

    times: Floats
    """Seconds, on the recording's own clock."""
    dt: Floats
    """The seconds to integrate for each; infinite at a break in time."""
    gyr: Floats
    """rad/s."""
    acc: Floats
    """m/s^2, with gravity."""
    mag: Floats
    """Set only where a new field came."""
    velocity: Floats
    """m/s, of the sensor itself. Set only where new odometry came."""
    flags: NDArray[np.uint8]
    stamps_ns: Ints | None = None
    """The same times exactly, where they are a bag's stamps."""

    @classmethod
    def empty(cls, count: int) -> "Samples":
        """Room for `count` samples, not yet filled."""
        times, dt = np.empty((2, count))
        gyr, acc, mag, velocity = np.empty((4, count, 3))
        return cls(times, dt, gyr, acc, mag, velocity, np.empty(count, np.uint8))

    @classmethod
    def joined(cls, blocks: Iterable["Samples"]) -> "Samples":
        """One or more blocks as one."""
        columns = zip(*blocks, strict=True)
        return cls(*(None if each[0] is None else np.concatenate(each) for each in columns))  # type: ignore[arg-type]

    @property
    def for_estimator(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """The arguments of the estimator's step."""
        return self.dt, self.gyr, self.acc, self.mag, self.velocity

    def part(self, rows: slice) -> "Samples":
        """A view of some rows."""
        return Samples(*(None if each is None else each[rows] for each in self))  # type: ignore[arg-type]


def blank(count: int, carries: int, stamps: Floats | float = math.nan) -> Floats:
    """`count` readings with no values yet."""
    readings = np.full((count, WIDTH), math.nan)
    readings[:, CARRIES], readings[:, STAMP] = carries, stamps
    return readings


def carrying(readings: Floats, bits: int) -> Bools:
    """Which of these readings carry any of these sensors."""
    found: Bools = readings[:, CARRIES].astype(np.int64) & bits > 0
    return found


@jit_part
def square_of(reading: Vector) -> float:
    """Its squared length. Python's floats overflow to infinity without NumPy's warning."""
    x, y, z = float(reading[0]), float(reading[1]), float(reading[2])
    return x * x + y * y + z * z


@jit
def upward(orientation: Quaternion) -> Vector:
    """The `UP` that a device's own orientation gives; absent if that is unset or the identity."""
    w, x, y, z = orientation
    if abs(w * w + x * x + y * y + z * z - 1.0) < 0.1 and abs(w) != 1.0:
        return rotate(conjugate(normalize(orientation)), Z_AXIS)
    return ABSENT


@jit_lean
def tabulate(
    readings: Floats,
    stamps: Floats,
    steps: Floats,
    gyr: Floats,
    acc: Floats,
    orientations: Floats,
    mag: Floats,
    velocity: Floats,
) -> None:
    """Fill readings from arrays with a row for each. An array with no rows is absent."""
    for row in range(len(readings)):
        reading = readings[row]
        reading[CARRIES] = EVERY_SENSOR
        reading[STAMP] = stamps[row] if len(stamps) else math.nan
        reading[STEP] = steps[row] if len(steps) else math.nan
        reading[ARRIVAL] = math.nan
        store(reading[GYR:], vector(gyr[row]))
        store(reading[ACC:], vector(acc[row]))
        store(reading[UP:], ABSENT)
        if len(orientations):
            w, (x, y, z) = orientations[row, 0], vector(orientations[row, 1:])
            store(reading[UP:], upward((w, x, y, z)))
        store(reading[MAG:], vector(mag[row]) if len(mag) else ABSENT)
        store(reading[VELOCITY:], vector(velocity[row]) if len(velocity) else ABSENT)
