"""Every constant of the Kalman filter: one set for all sensors and all kinds of motion.

A prior is a standard deviation. A noise is a density: the standard deviation of a one-second mean.
A walk is the standard deviation that a random walk reaches in one second. Magnetic fields are in
units of the local field's strength. `benchmarks/imu_tuning.py` fits those that it lists.
"""

from gyrokin_core.records import Record


class Tuning(Record):
    # When the filter is corrected, and how the output follows.
    interval: float = 0.2  # s between corrections, or up to twice that at low sample rates
    alignment_time: float = 0.55  # s of coarse alignment
    slew_rate: float = 0.33  # rad/s at which the output takes up a large correction
    yaw_share: float = 0.01  # rad of correction to a six-axis yaw, for each rad that it turns
    inflation: float = 1.7  # Reported over modelled sigma, since real errors are not white.

    # The gyro.
    gyro_noise: float = 0.00024  # rad/s
    jitter_gain: float = 0.04  # Share of each change in rate that the sampling gets wrong.
    scale_noise_gain: float = 0.73  # s^0.5: noise, per unit of rate and of the scale's prior
    bias_prior: float = 0.013  # rad/s
    bias_walk: float = 8e-05  # rad/s, in motion
    largest_bias: float = 0.12  # rad/s: a steady rate above this is taken for a turn.
    bias_step: float = 0.005  # rad/s: a steady rate that changes by less is still the bias.
    significance: float = 0.95  # Sigmas from which the bias about the vertical is applied.
    scale_prior: float = 0.0047
    largest_scale: float = 0.1  # The limit of that prior.
    moving_rate: float = 0.3  # rad/s that half counts as motion
    brisk_rate: float = 0.74  # rad/s from which a scale error can be told from acceleration
    still_share: float = 0.15  # What a second at rest counts for, beside one in motion.

    # The accelerometer, and the priors' heavy tails.
    accel_bias_prior: float = 0.034  # m/s^2
    gravity_prior: float = 0.38  # m/s^2: the error in gravity's length, as it is read
    vertical_walk: float = 0.048  # m/s
    calibration_time: float = 19000.0  # s in which a sensor's constant drifts by its prior
    tail_weight: float = 0.4  # Degrees of freedom of the Student-t priors.
    widening_time: float = 0.86  # s in which such a prior can widen e-fold

    # The motion.
    tilt_prior: float = 0.078  # rad, after alignment
    velocity_prior: float = 0.92  # m/s of oscillation, after alignment
    start_time: float = 3.2  # s for which an acceleration during alignment is taken to last
    velocity_noise: float = 0.011  # m/s, with no oscillation
    oscillation_gain: float = 1.0  # s^1.5: more noise, per m/s^2 of oscillation
    oscillation_time: float = 0.85  # s: the band of that oscillation, and its memory
    vertical_ratio: float = 4.3  # The vertical velocity's noise over the horizontal's.
    lever_prior: float = 0.32  # m from the centre of rotation
    travel_prior: float = 3.6  # m/s
    travel_time: float = 160.0  # s in which an unobserved velocity of travel fades
    travel_gain: float = 0.85  # s^0.5: its walk, per m/s^2 of sustained acceleration
    sustained_prior: float = 0.42  # m/s^2, after a start in motion
    sustained_time: float = 0.94  # s that an acceleration must last to count as sustained
    motion_memory: float = 13.0  # s over which the kind of motion is judged
    vehicle_rate: float = 0.08  # rad/s of tilting, above which the motion is hardly a vehicle's

    # Faults.
    lost_angle: float = 0.3  # rad that the gyro may have missed, before the filter aligns again
    spike_rate: float = 1.0  # rad/s: the least jump in one sample that may be a fault

    # The odometry.
    odometry_noise: float = 0.035  # m/s
    odometry_scale_prior: float = 0.04
    sideslip: float = 0.005  # s^0.5: more noise, per m/s of speed
    mismatch_gain: float = 0.5  # s^1.5: and per m/s^2 between its acceleration and the IMU's
    slip_speed: float = 0.3  # m/s of innovation, beyond its gate, that count as slip

    # The magnetometer.
    delay_prior: float = 0.04  # s: how late the field, or the odometry, may be
    field_noise: float = 0.015
    usual_disturbance: float = 0.06
    iron_share: float = 0.03
    still_fade: float = 0.001
    hard_iron_walk: float = 0.0001
    least_patience: float = 1.3
    old_iron: float = 1.0
    proof: float = 3.0
    shape_gain: float = 0.3
    tilt_gain: float = 1.0
    follow: float = 0.0
    heading_gain: float = 1.7
    heading_bias: float = 0.07
    bias_trust: float = 1.7
    field_walk: float = 0.024  # Of the field's strength and dip, in motion.
    heading_jitter_gain: float = 1.0  # As `jitter_gain`, for the heading.
    hard_iron_prior: float = 0.003
    iron_gain: float = 0.062  # s^0.5: the hard iron's walk, per rad/s and unit of disturbance
    disturbance_threshold: float = 0.11  # Residuals well below this are no disturbance.
    disturbance_gain: float = 0.3  # The share of a larger one that is put down to disturbance.
    disturbance_time: float = 0.45  # s of motion for which a disturbance stays the same
    patience: float = 1.5  # A new field is adopted after this many times the old one's age,
    longest_patience: float = 30.0  # s of motion, or this.


VEHICLE = {"travel_prior": 10.0}
"""What differs for something that drives or flies, and may be under way from the start."""

GYRO_BIAS = {
    "unknown": {},
    "calibrated": {"bias_prior": 0.001, "largest_bias": 0.01},
    "fixed": {"bias_prior": 0.0, "largest_bias": 0.0, "bias_walk": 0.0},
}
"""What differs for each value of `Options.gyro_bias`."""

SMOOTHING: dict[str, float] = {}
"""What differs when later samples count too."""
