"""The process noise of the hard iron, and how much of it may still be unseen.

Iron shows as an error in the field's strength and dip, the shape error, which changes as the sensor
turns. Until it has turned, iron that was there from the start looks like part of the Earth's field.
"""

from gyrokin_core.jit import jit_part
from gyrokin_core.records import approach
from gyrokin_core.vectors import dot
from imu_fusion.kernels import kalman
from imu_fusion.kernels.state import FIELD, HARD_IRON, Compass
from imu_fusion.kernels.strapdown import Interval, matrix
from imu_fusion.kernels.tuning import Tuning


@jit_part
def review(compass: Compass, interval: Interval, shape: float, tuning: Tuning) -> None:
    """Take an interval with a field, whose squared shape error beyond the usual is `shape`."""
    moved = interval.elapsed * (interval.moving + tuning.still_share)
    compass.mean_time = min(compass.mean_time + moved, tuning.longest_patience)
    share = moved / compass.mean_time
    compass.mean_residual += share * (compass.residual - compass.mean_residual)
    for axis in range(3):
        approach(compass.mean_rotation[axis], interval.rotation[axis], share)

    # The mean of R shrinks as the sensor faces more ways: `turned` goes from 0 to 1.
    east, north, _ = matrix(compass.mean_rotation)
    turned = max(1.0 - 0.5 * (dot(east, east) + dot(north, north)), 0.0)
    compass.turned = max(compass.turned, turned)

    new = tuning.iron_gain**2 * interval.rate_square
    kalman.add_noise(compass.kalman, HARD_IRON, 3, new * shape * interval.elapsed)
    square = compass.shape_error**2
    showing = square / (square + tuning.disturbance_threshold**4)
    old = tuning.old_iron_walk**2 * showing * turned * interval.moving
    _add_old_iron(compass, old * interval.elapsed)


@jit_part
def unseen_variance(compass: Compass, tuning: Tuning) -> float:
    """That of iron as strong as the field, as far as turning with so small a residual allows it."""
    error = compass.mean_residual + (0.2 * tuning.field_noise) ** 2
    return (1.0 - compass.turned) * error / (error + compass.turned)


@jit_part
def _add_old_iron(compass: Compass, variance: float) -> None:
    """Process noise for hard iron h that was always there, and so has bent m by mean(R) h."""
    covariance, (east, north, up) = compass.kalman.covariance, matrix(compass.mean_rotation)
    kalman.add_noise(compass.kalman, HARD_IRON, 3, variance)
    for axis in range(3):
        bend = (east[axis], north[axis], up[axis])
        kalman.add_noise_along(compass.kalman, FIELD, bend, variance)
        for row in range(3):
            covariance[FIELD + row, HARD_IRON + axis] -= variance * bend[row]
            covariance[HARD_IRON + axis, FIELD + row] -= variance * bend[row]
