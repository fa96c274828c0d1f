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
    lost_angle: float = 0.3  # rad that the gyro may have missed, before the filter aligns again
    slew_rate: float = 0.33  # rad/s at which the output takes up a large correction
    inflation: float = 2.0  # Reported over modelled sigma, since real errors are not white.

    # The gyro.
    gyro_noise: float = 0.0002  # rad/s
    aliasing_gain: float = 0.21  # The share of the rate's second difference that is an error.
    scale_noise_gain: float = 0.39  # s^0.5: more noise, per rad/s and unit of the scale's prior
    bias_prior: float = 0.014  # rad/s
    bias_walk: float = 9.5e-05  # rad/s, in motion
    largest_bias: float = 0.12  # rad/s: the limit of that prior. A faster steady rate is a turn.
    bias_step: float = 0.005  # rad/s: a steady rate that changes by less is still the bias.
    significance: float = 1.1  # Sigmas from which a bias about the vertical is applied.
    scale_prior: float = 0.0047
    largest_scale: float = 0.1  # The limit of that prior.
    least_tumbling: float = 0.03  # The variance of the force's direction that shows the scale.

    # The accelerometer, and the priors' heavy tails.
    accel_bias_prior: float = 0.051  # m/s^2
    gravity_prior: float = 0.38  # m/s^2: the error in gravity's length, as it is read
    vertical_walk: float = 0.054  # m/s
    calibration_time: float = 20000.0  # s in which a sensor's constant drifts by its prior
    tail_weight: float = 0.32  # Degrees of freedom of the Student-t priors.
    widening_time: float = 0.99  # s in which such a prior can widen e-fold

    # The motion.
    moving_rate: float = 0.3  # rad/s that half counts as motion
    still_share: float = 0.15  # What a second at rest counts for, beside one in motion.
    tilt_prior: float = 0.078  # rad, after alignment
    velocity_prior: float = 0.92  # m/s of oscillation, after alignment
    start_time: float = 4.7  # s for which an acceleration during alignment is taken to last
    velocity_noise: float = 0.011  # m/s, with no oscillation
    oscillation_gain: float = 0.6  # s^1.5: more noise, per m/s^2 of oscillation
    oscillation_time: float = 0.8  # s: the band of that oscillation, and its memory
    vertical_ratio: float = 3.4  # The vertical velocity's noise over the horizontal's.
    lever_prior: float = 0.33  # m from the centre of rotation
    travel_prior: float = 3.8  # m/s
    travel_gain: float = 1.1  # s^0.5: its walk, per m/s^2 of sustained acceleration
    sustained_prior: float = 0.49  # m/s^2, after a start in motion
    sustained_time: float = 0.34  # s that an acceleration must last to count as sustained
    motion_memory: float = 9.9  # s over which the kind of motion is judged
    vehicle_rate: float = 0.044  # rad/s of tilting, above which the motion is hardly a vehicle's

    # The odometry.
    odometry_noise: float = 0.029  # m/s
    sideslip: float = 0.005  # s^0.5: more noise, per m/s of speed
    mismatch_gain: float = 3.0  # s^1.5: and per m/s^2 between its acceleration and the IMU's
    odometry_scale_prior: float = 0.04
    slip_speed: float = 0.3  # m/s of innovation, beyond its gate, that count as slip

    # The magnetometer.
    delay_prior: float = 0.04  # s: how late the field, or the odometry, may be
    field_noise: float = 0.045
    field_walk: float = 0.019  # Of the field's strength and dip, in motion.
    heading_jitter_gain: float = 0.62  # The share of each change in rate that turns the heading.
    tilt_share: float = 0.2  # The share of a correction to the tilt that the field turns with.
    iron_gain: float = 0.1  # s^0.5: the hard iron's walk, per rad/s and unit of shape error
    old_iron_walk: float = 0.027  # That of iron that was there from the start, while it shows.
    disturbance_threshold: float = 0.2  # Residuals well below this are no disturbance.
    disturbance_gain: float = 0.43  # The share of a larger one that is put down to disturbance.
    disturbance_time: float = 0.45  # s of motion for which a disturbance stays the same
    patience: float = 1.1  # A new field is adopted after this many times the old one's age,
    longest_patience: float = 30.0  # s of motion, or after this.


VEHICLE = {"travel_prior": 10.0}
"""What differs for something that drives or flies, and may be under way from the start."""

GYRO_BIAS = {
    "unknown": {},
    "calibrated": {"bias_prior": 0.001, "largest_bias": 0.01},
    "fixed": {"bias_prior": 0.0, "largest_bias": 0.0, "bias_walk": 0.0},
}
"""What differs for each value of `Options.gyro_bias`."""

SMOOTHING = {"significance": 3.0}
"""What differs when later samples count too: a real bias shows clearly in a whole recording."""
