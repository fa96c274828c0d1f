"""What bags and logs have in common: their samples, and what is said of them."""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from gyrokin_core.arrays import Floats, Ints

LARGEST_READING = 1e9
"""In any unit; what lies beyond is taken as damaged, like NaN."""


class Samples(NamedTuple):
    """N consecutive samples. Vectors are (N, 3), in the sensor's frame, and NaN where absent."""

    times: Floats
    """Seconds, on the recording's own clock."""
    gyr: Floats
    acc: Floats
    mag: Floats
    """Set only where a new field sample came."""
    up: Floats
    """The unit vector against gravity, where the device gives an estimate of its own."""
    stamps_ns: Ints | None = None
    """The same times exactly, where they are a bag's stamps."""


@dataclass(frozen=True)
class Overrides:
    """What the user knows better. Whatever is left empty is found from the recording.

    Attributes:
        imu_topic, accel_topic, mag_topic: A bag's topics.
        time, gyro, accel, mag: A log's columns, by name or number. A sensor's are `X,Y,Z`, with
            a minus sign to reverse an axis, or `FILE`, or `FILE:X,Y,Z`.
        rate: Hz. The samples are then taken as evenly spaced, and stamps are ignored.
        time_unit: s, ms, us or ns.
        gyro_unit, accel_unit: A unit, or what one count is worth, such as `0.061mg`.
        accel_gravity: included, inverted or removed.
        use_mag: False ignores the magnetometer.
    """

    imu_topic: str = ""
    accel_topic: str = ""
    mag_topic: str = ""
    time: str = ""
    gyro: str = ""
    accel: str = ""
    mag: str = ""
    rate: float | None = None
    time_unit: str = ""
    gyro_unit: str = ""
    accel_unit: str = ""
    accel_gravity: str = ""
    use_mag: bool = True


@dataclass
class Report:
    """What was learnt of a recording, by subject, so that a second pass repeats nothing.

    Attributes:
        facts: What was found, and notes that need no action.
        problems: What is wrong, and what mends it.
        parameters: The values that the node needs for this sensor.
    """

    facts: dict[str, str] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    parameters: dict[str, object] = field(default_factory=dict)


class Source(Protocol):
    """A recording as it was saved, which can be read any number of times."""

    frame_id: str
    stated_units: dict[str, str]
    """The units that the file itself gives for `gyro` and `accel`."""

    def prepare(self) -> int:
        """Find the sensors and the clock, and return roughly how many samples there are."""

    def samples(self) -> Generator[Samples, None, None]:
        """Blocks of samples, with rates and accelerations still in the recording's units."""

    def fields(self) -> Generator[Floats, None, None]:
        """The magnetometer alone, as (N, 3) blocks. This needs no other sensor, nor `prepare`."""
