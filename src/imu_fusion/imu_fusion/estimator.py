"""Setting the compiled estimator up, and reading back what it has learnt of the sensor."""

from collections.abc import Sequence

import numpy as np

from gyrokin_core.records import allocate
from gyrokin_core.rotations import IDENTITY
from gyrokin_core.vectors import ZERO, Vector
from imu_fusion.calibration import Calibration
from imu_fusion.kernels.state import (
    ACCEL_BIAS,
    GYRO_BIAS,
    GYRO_SCALE,
    HARD_IRON,
    SOFT_IRON,
    UNKNOWN_ANGLE_VARIANCE,
    WHEEL_SCALE,
    State,
)
from imu_fusion.kernels.tuning import KNOWN_BIAS, VEHICLE
from imu_fusion.options import Options


def new_state(
    options: Options, calibration: Calibration | None = None, start_yaw: float = 0.0
) -> Sequence[State]:
    """A cell that holds the state of an estimator that has seen no sample.

    `start_yaw` is the ZYX yaw in ENU, in rad, at which the attitude starts if there is no field.
    """
    cell = allocate(State)
    state = cell[0]
    state.start_yaw = start_yaw
    state.slerp.selected = options.algorithm == "slerp"
    state.slerp.small_angle = options.slerp_integration == "small_angle"
    state.slerp.gain = float(options.slerp_gain)
    state.slerp.time_constant = float(options.slerp_time_constant)
    if options.motion == "vehicle":
        tune(state, VEHICLE)
    state.output.attitude[:] = IDENTITY
    state.output.covariance[:] = UNKNOWN_ANGLE_VARIANCE * np.eye(3)
    _start_from(state, calibration or Calibration())
    return cell


def learnt_calibration(state: State) -> Calibration:
    """The calibration that was given, with what the estimator has learnt since."""
    estimate = (
        state.aided if state.compass.active and not state.field_check.rejected else state.inertial
    ).estimate
    x, y, z = np.eye(3) + estimate[GYRO_SCALE:ACCEL_BIAS].reshape(3, 3)
    hard_iron = state.compass.offset + state.compass.unit * estimate[HARD_IRON:SOFT_IRON]
    return Calibration(
        gyro_bias=_as_vector(estimate[GYRO_BIAS:]),
        gyro_matrix=(_as_vector(x), _as_vector(y), _as_vector(z)),
        accel_bias=_as_vector(
            np.linalg.solve(state.accel_matrix, estimate[ACCEL_BIAS:WHEEL_SCALE])
        ),
        accel_matrix=state.accel_matrix.tolist(),
        hard_iron=_as_vector(hard_iron),
    )


def _start_from(state: State, calibration: Calibration) -> None:
    estimate = state.inertial.estimate
    estimate[GYRO_BIAS:GYRO_SCALE] = state.output.gyro_bias[:] = calibration.gyro_bias
    estimate[GYRO_SCALE:ACCEL_BIAS] = (calibration.gyro_matrix - np.eye(3)).ravel()
    estimate[ACCEL_BIAS:WHEEL_SCALE] = np.dot(calibration.accel_matrix, calibration.accel_bias)
    state.accel_matrix[:] = calibration.accel_matrix
    state.compass.offset[:] = calibration.hard_iron
    state.given[:] = estimate
    if calibration.gyro_bias != ZERO:
        tune(state, KNOWN_BIAS)


def tune(state: State, changes: dict[str, float]) -> None:
    """Change some of the filter's assumptions."""
    for name, value in changes.items():
        setattr(state.tuning, name, value)


def _as_vector(array: np.ndarray) -> Vector:
    x, y, z = array[:3].tolist()
    return (x, y, z)
