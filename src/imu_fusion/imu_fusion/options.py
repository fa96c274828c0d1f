"""What a user can choose about the filter."""

from dataclasses import dataclass

from gyrokin_core.arrays import as_floats
from gyrokin_core.errors import InputError, unknown_name

ALGORITHMS = ("kalman", "slerp")
MOTIONS = ("free", "vehicle")
GYRO_BIASES = ("unknown", "calibrated", "fixed")
INTEGRATIONS = ("exact", "small_angle")


@dataclass(frozen=True)
class Options:
    """The defaults suit any sensor.

    Attributes:
        algorithm: "kalman", or "slerp" for the classic complementary filter.
        motion: What carries the sensor, for "kalman": "free" for anything, or "vehicle" for
            something that drives on wheels.
        slerp_gain: How far each sample pulls toward the measured attitude, from 0 to 1.
        slerp_time_constant: Seconds. If above zero it replaces the gain, so that the pull does
            not depend on the sample rate.
        slerp_integration: "exact", or "small_angle" for the first-order quaternion step.
        gyro_bias: What "kalman" assumes of the gyro's bias: "unknown" for any gyro, "calibrated"
            if little is left of it, or "fixed" to learn none beyond the calibration's.
    """

    algorithm: str = "kalman"
    motion: str = "free"
    slerp_gain: float = 0.05
    slerp_time_constant: float = 0.0
    slerp_integration: str = "exact"
    gyro_bias: str = "unknown"

    def __post_init__(self) -> None:
        choices = {
            "algorithm": ALGORITHMS,
            "motion": MOTIONS,
            "slerp_integration": INTEGRATIONS,
            "gyro_bias": GYRO_BIASES,
        }
        for name, valid in choices.items():
            if getattr(self, name) not in valid:
                raise InputError(unknown_name(name, getattr(self, name), valid))
        if not 0.0 <= as_floats("slerp_gain", self.slerp_gain, ()) <= 1.0:
            raise InputError(f"slerp_gain must be from 0 to 1, not {self.slerp_gain}")
        if as_floats("slerp_time_constant", self.slerp_time_constant, ()) < 0.0:
            raise InputError(
                f"slerp_time_constant must be 0 s or more, not {self.slerp_time_constant}"
            )
