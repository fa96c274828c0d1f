"""What the raw samples show by themselves: their noise, clipping, and whether they are steady."""

from gyrokin_core.jit import jit_part
from gyrokin_core.records import accumulate, approach, store, vector
from gyrokin_core.vectors import ZERO, Vector, dot, scale, subtract
from imu_fusion.kernels.state import Sensor
from imu_fusion.kernels.tuning import Tuning

REST_TIME = 0.9
"""Seconds of steady readings that may be rest."""

SHORTEST_INTERVAL = 0.2
_INTERVAL = (SHORTEST_INTERVAL, 0.4)  # s that are summed for a correction: at least, and at most
_ENOUGH_SAMPLES = 20
_NOISE_MEMORY = 1.0  # s
_LOUDEST_NOISE = 0.02**2  # (rad/s)^2: what goes beyond is motion.
_STEADY_MEMORY = 2.0  # s
_STEADY_RATE = (0.003, 0.02)  # rad/s that a mean may stray: with no noise, and at most with any
_STEADY_FORCE = (0.05, 0.3)  # m/s^2, likewise
_LOWEST_RANGE = 2.0  # rad/s: no gyro clips below this.
_UNSEEN_JERK = 0.3  # rad/s^3, which over a long step turns the sensor and leaves no trace


@jit_part
def watch(sensor: Sensor, tuning: Tuning, dt: float, gyr: Vector, acc: Vector) -> None:
    """Add one sample to the interval's sums."""
    if dt > 0.0:
        gyr_step, acc_step = subtract(gyr, vector(sensor.gyr)), subtract(acc, vector(sensor.acc))
        sensor.count += 1
        sensor.elapsed += dt
        accumulate(sensor.gyr_total, gyr, dt)
        accumulate(sensor.acc_total, acc, dt)
        sensor.rate_squares += dot(gyr, gyr) * dt
        sensor.gyr_steps += dot(gyr_step, gyr_step)
        sensor.acc_steps += dot(acc_step, acc_step)
        sensor.hidden_angle += (tuning.sampling_error * dt) ** 2 * dot(gyr_step, gyr_step)
        jitter = subtract(gyr_step, vector(sensor.gyr_step))
        store(sensor.gyr_step, gyr_step)
        sensor.hidden_angle += (tuning.aliasing * dt) ** 2 * dot(jitter, jitter)
        sensor.hidden_angle += (_UNSEEN_JERK * dt**3) ** 2
        for axis in range(3):
            _watch_for_clipping(sensor, axis, dt, abs(gyr[axis]), abs(gyr_step[axis]))
    store(sensor.gyr, gyr)
    store(sensor.acc, acc)


@jit_part
def _watch_for_clipping(sensor: Sensor, axis: int, dt: float, rate: float, step: float) -> None:
    """A rate stuck at its highest value may hide one that went on rising as it did before."""
    if step > 0.0:
        sensor.peak_rate[axis] = max(sensor.peak_rate[axis], rate)
        # The step that reaches the limit is cut short, so the one before it counts too.
        sensor.rate_slope[axis] = max(step / max(dt, 1e-4), 0.8 * sensor.rate_slope[axis])
        sensor.clipped_time[axis] = 0.0
    elif rate >= max(0.98 * sensor.peak_rate[axis], _LOWEST_RANGE):
        sensor.clipped_time[axis] += dt
        excess = min(sensor.rate_slope[axis] * sensor.clipped_time[axis], rate)
        sensor.hidden_angle += excess**2 * sensor.clipped_time[axis] * dt


@jit_part
def is_due(sensor: Sensor) -> bool:
    """Whether the interval is over; the margin keeps rounding from adding a sample to it."""
    least, most = _INTERVAL
    return sensor.elapsed >= (least if sensor.count >= _ENOUGH_SAMPLES else most) - 1e-4


@jit_part
def mean_rate(sensor: Sensor) -> Vector:
    return scale(vector(sensor.gyr_total), 1.0 / sensor.elapsed)


@jit_part
def turning(sensor: Sensor, bias: Vector, tuning: Tuning) -> float:
    """From 0 when still to 1 when turning, by the mean square of gyr - bias less its noise."""
    square = sensor.rate_squares / sensor.elapsed - 2.0 * dot(bias, mean_rate(sensor))
    square = max(square + dot(bias, bias) - 3.0 * min(sensor.gyro_variance, _LOUDEST_NOISE), 0.0)
    return square / (square + tuning.turning_rate**2)


@jit_part
def review(sensor: Sensor) -> None:
    """At the end of an interval, update the noise and the time for which all has been steady."""
    elapsed, count = sensor.elapsed, sensor.count
    sensor.reviews += 1
    share = max(elapsed / (elapsed + _NOISE_MEMORY), 1.0 / sensor.reviews)
    # A difference of two samples has twice their variance, on each of three axes.
    sensor.gyro_variance += share * (sensor.gyr_steps / (6.0 * count) - sensor.gyro_variance)
    sensor.accel_variance += share * (sensor.acc_steps / (6.0 * count) - sensor.accel_variance)

    gyr, acc = mean_rate(sensor), scale(vector(sensor.acc_total), 1.0 / elapsed)
    steady = _agree(gyr, vector(sensor.steady_gyr), sensor.gyro_variance / count, _STEADY_RATE)
    steady &= _agree(acc, vector(sensor.steady_acc), sensor.accel_variance / count, _STEADY_FORCE)
    sensor.steady_time = sensor.steady_time + elapsed if steady else 0.0
    share = elapsed / (elapsed + min(sensor.steady_time, _STEADY_MEMORY))
    approach(sensor.steady_gyr, gyr, share)
    approach(sensor.steady_acc, acc, share)
    if sensor.steady_time > REST_TIME:
        sensor.still_density = sensor.gyro_variance * elapsed / count + 1e-12


@jit_part
def _agree(mean: Vector, earlier: Vector, variance: float, limits: tuple[float, float]) -> bool:
    least, most = limits
    change = subtract(mean, earlier)
    return dot(change, change) < min(least**2 + 20.0 * variance, most**2)


@jit_part
def begin_interval(sensor: Sensor) -> None:
    sensor.count = 0
    sensor.elapsed = sensor.rate_squares = sensor.hidden_angle = 0.0
    sensor.gyr_steps = sensor.acc_steps = 0.0
    store(sensor.gyr_total, ZERO)
    store(sensor.acc_total, ZERO)
