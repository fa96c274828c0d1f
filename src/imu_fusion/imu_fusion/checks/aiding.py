"""Why the magnetometer or the odometry goes unused, for the node and the command alike."""

from collections.abc import Sequence

from imu_fusion.checks.findings import Finding, Severity
from imu_fusion.estimates import OdometryVerdict
from imu_fusion.samples.preprocessor import Preprocessor

NO_HEADING = "so yaw follows the gyro alone"


def unusable_field(preprocessor: Preprocessor) -> Finding:
    """Why fields come, but the preprocessor passes none on."""
    if strength := preprocessor.magnetometer.counts.out_of_range_norm:
        return wrong_calibration(strength, preprocessor)
    cause = (
        f"the field is zero or not finite, {NO_HEADING}: if the magnetometer is always zero, "
        "fix its driver, or start the node with use_mag false"
    )
    return Finding("field", Severity.WARNING, cause)


def wrong_calibration(strength: float, preprocessor: Preprocessor) -> Finding:
    cause = (
        f"the field reads {strength:.3g} but calibration_file was made for "
        f"{preprocessor.calibration.field_strength:.3g}: calibrate this sensor, in this unit"
    )
    return Finding("calibration", Severity.WARNING, cause)


def rejected_field(when: str) -> Finding:
    cause = (
        f"the field is left out {when}, as it does not turn as the gyro says; "
        "check its axes with `imu-fusion calibrate`"
    )
    return Finding("field's turning", Severity.WARNING, cause)


def odometry_fault(
    verdicts: Sequence[OdometryVerdict], preprocessor: Preprocessor, *, is_tilted: bool
) -> Finding | None:
    """`is_tilted` is whether velocities were left out because the IMU was not upright."""
    if is_tilted:
        cause = "the odometry is left out, as the IMU is not upright"
    else:
        cause = "; ".join(each.advice for each in verdicts if each > OdometryVerdict.IN_USE)
    if cause and preprocessor.state.assumes_upright:
        cause += "; no transform gives the IMU's mounting"
        return Finding("odometry", Severity.WARNING, cause, "mount_rpy")
    return Finding("odometry", Severity.WARNING, cause) if cause else None
