"""Leaving out a lone wild reading of the gyro, while following a real knock.

A rate that jumps faster than the sensor has lately moved is held back for one sample. If the next
sample reads as if nothing had happened, it was a fault. If not, its turn is made up for then.
"""

from gyrokin_core.jit import jit_part
from gyrokin_core.records import store, vector
from gyrokin_core.vectors import Vector, add, dot, scale, subtract
from imu_fusion.kernels.state import State

_LEAST_JUMP = 1.0  # rad/s
_FASTEST_CHANGE = 100.0  # rad/s^2 that need no knock
_JUMP_OVER_NOISE = 30.0  # Standard deviations of a sample.
_RETURN = 0.1  # Of the jump: how near to the earlier rate the next one must be.
_FELT = 2.0  # m/s^2 that a knock leaves in the next sample, beyond the noise


@jit_part
def screen(state: State, dt: float, gyr: Vector, acc: Vector) -> Vector:
    """The rate to integrate in place of `gyr`."""
    spike, sensor = state.spike, state.sensor
    held, spike.dt = spike.dt, 0.0
    if dt <= 0.0:
        return gyr
    jump = subtract(gyr, vector(sensor.gyr))
    if held > 0.0:
        earlier, shock = vector(spike.jump), subtract(acc, vector(spike.acc))
        returned = dot(jump, jump) < _RETURN**2 * dot(earlier, earlier)
        if returned and dot(shock, shock) < _FELT**2 + 50.0 * sensor.accel_variance:
            state.skipped += 1
            return gyr
        spike.made_up = True
        return add(gyr, scale(earlier, held / dt))
    least = max(_LEAST_JUMP, _FASTEST_CHANGE * dt) ** 2 + _JUMP_OVER_NOISE**2 * sensor.gyro_variance
    made_up, spike.made_up = spike.made_up, False
    if dot(jump, jump) < least or made_up:
        return gyr
    spike.dt = dt
    store(spike.jump, jump)
    store(spike.acc, vector(sensor.acc))
    return vector(sensor.gyr)
