"""The Kalman filter's assumptions: one set for every sensor.

Priors are standard deviations. A walk is how far something drifts in one second, and a noise is
that of a one-second mean. Fields are in units of the local field's strength.
"""

from imu_fusion.kernels.records import Record


class Tuning(Record):
    # The gyro.
    bias_prior: float = 0.05  # rad/s
    level_bias_prior: float = 0.012  # rad/s, about level axes that read nothing at the start
    vertical_bias_prior: float = 0.002  # rad/s, until that bias can be observed
    tumble_rate: float = 0.3  # rad/s of sustained tilting, by which it can
    bias_walk: float = 2.4e-5  # rad/s
    turning_bias_walk: float = 1e-4  # rad/s, added while turning
    scale_prior: float = 0.006
    widest_scale_prior: float = 0.05  # It grows with the error that is found, up to this.
    misalignment_prior: float = 0.002  # rad
    angle_walk: float = 3e-4  # rad
    turning_angle_walk: float = 0.0035  # rad, added while turning
    turning_rate: float = 0.081  # rad/s that half counts as turning
    sampling_error: float = 0.05  # The share of a change in rate that the samples miss.
    rest_noise: float = 2e-4  # rad/s, beyond the measured noise

    # The accelerometer, and the motion.
    accel_bias_prior: float = 0.033  # m/s^2
    tilt_prior: float = 0.3  # rad, after levelling
    sway_prior: float = 0.5  # m/s
    sway_noise: float = 0.031  # m/s
    sway_gain: float = 0.59  # The share of the recent sway that adds to that noise.
    sway_memory: float = 1.2  # s
    cruise_prior: float = 0.3  # m/s
    cruise_walk: float = 0.02  # m/s
    push_gain: float = 0.6  # What a push of 1 m/s^2 adds to that walk.
    push_knee: float = 0.5  # m/s^2: a lesser push counts for little.
    push_memory: float = 10.0  # s
    push_prior: float = 1.5  # m/s^2, after a start in motion that hardly tilts

    # The magnetometer.
    field_noise: float = 0.037
    vertical_field_noise: float = 0.025  # Less, since errors of heading do not reach it.
    misfit_gain: float = 0.69  # The share of the recent misfit that adds to both.
    still_misfit: float = 0.083  # It adds 1 / this times as much at rest, where the gyro is sure.
    misfit_memory: float = 1.0  # s
    misshape_memory: float = 1.0  # s
    dip_walk: float = 0.01  # Of the field's strength and dip, while turning.
    hard_iron_prior: float = 0.007
    hard_iron_walk: float = 0.0017
    new_iron_gain: float = 0.47  # What a gross misfit adds to that walk, for a magnet just come,
    old_iron_gain: float = 0.1  # and for one that was there from the start.
    soft_iron_prior: float = 0.03
    delay_prior: float = 0.03  # s
    heading_walk: float = 0.015  # rad, until the gyro's noise has been seen at rest
    heading_walk_gain: float = 25.0  # From then on, this many times that noise.


VEHICLE = {"cruise_prior": 5.0, "cruise_walk": 0.1, "push_prior": 2.5, "tumble_rate": 3.0}
"""What differs for something on wheels, which may be under way from the start, and stays level."""

KNOWN_BIAS_PRIOR = 0.01
"""rad/s: how far a bias that was given may have moved since it was measured."""
