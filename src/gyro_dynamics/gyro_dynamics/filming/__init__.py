"""From a video of a real gyroscope to the track of its tip."""

from gyro_dynamics.filming.film import Film
from gyro_dynamics.filming.tracking import follow_tip

__all__ = ["Film", "follow_tip"]
