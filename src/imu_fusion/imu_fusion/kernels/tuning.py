"""The Kalman filter's assumptions: one set for every sensor.

Priors are standard deviations. A walk is how far something drifts in one second, and a noise is
that of a one-second mean. Fields are in units of the local field's strength.
"""

from gyrokin_core.records import Record


class Tuning(Record):
    # The gyro.
    # Three kinds of gyro: calibrated or trimmed, typical, and far off. Each has a prior on the
    # bias in rad/s, and a probability.
    trimmed_bias: float = 0.0061
    typical_bias: float = 0.012
    widest_bias: float = 0.061
    typical_share: float = 0.54
    widest_share: float = 0.4
    bias_walk: float = 1e-05  # rad/s
    turning_bias_walk: float = 8e-05  # rad/s, added while turning
    scale_prior: float = 0.0043
    widest_scale_prior: float = 0.086  # It grows with the error that is found, up to this.
    misalignment_prior: float = 0.0019  # rad
    angle_walk: float = 0.00071  # rad
    turning_angle_walk: float = 0.00081  # rad, added while turning
    turning_rate: float = 0.36  # rad/s that half counts as turning
    sampling_error: float = 0.051  # The share of a change in rate that the samples miss.
    aliasing: float = 0.034  # The share of the rate's jitter that is noise, and turns the attitude.
    rest_noise: float = 8.8e-05  # rad/s, beyond the measured noise

    # The accelerometer, and the motion.
    accel_bias_prior: float = 0.036  # m/s^2
    widest_accel_bias: float = 1.1  # m/s^2. It too grows with the error that is found.
    accel_growth: float = 0.13  # The share of that error's square which becomes doubt.
    levelling_time: float = 0.9  # s
    tilt_prior: float = 0.12  # rad, after levelling
    transient_prior: float = 1.0  # m/s
    transient_noise: float = 0.0099  # m/s
    transient_gain: float = 0.4  # The share of the recent transient velocity that adds to it,
    transient_memory: float = 3.7  # s
    oscillation_gain: float = 0.56  # and of the recent oscillation.
    oscillation_memory: float = 0.71  # s
    agitation_time: float = 1.8  # s: the velocity that goes with an acceleration at the start
    start_gain: float = 1.5  # What the first moments' oscillation adds to the transient's prior.
    trend_time: float = 0.9  # s, twice over: hands move faster, and vehicles speed up for longer.
    baseline_time: float = 11.0  # s
    travel_prior: float = 2.5  # m/s
    travel_walk: float = 0.012  # m/s
    sustained_gain: float = 0.64  # What a sustained acceleration of 1 m/s^2 adds to that walk.
    sustained_knee: float = 0.13  # m/s^2: less counts for little.
    sustained_memory: float = 14.0  # s
    sustained_prior: float = 0.37  # m/s^2, after a start in motion that hardly tilts
    calm_rate: float = 0.12  # rad/s: whatever tilts faster is hardly a vehicle.
    least_rocking: float = 0.02  # rad of tilting, from which a lever arm matters,
    brisk_rate: float = 0.17  # rad/s, from which the motion is no longer a rocking.
    tilting_memory: float = 20.0  # s
    reversal_gain: float = 0.51  # How much an oscillation argues against a sustained acceleration.
    inflation: float = 1.6  # The tilt's sigma, as reported, over the model's.
    follow: float = 0.12  # The share of a tilt correction that remembered forces turn with,
    resting_follow: float = 1.0  # and the same at rest.

    # The odometry.
    wheel_noise: float = 0.03  # m/s
    wheel_speed_noise: float = 0.005  # More, as a share of the speed.
    wheel_lever: float = 0.2  # m by which the odometry may describe another point
    wheel_scale_prior: float = 0.04
    wheel_delay_prior: float = 0.1  # s
    velocity_walk: float = 0.02  # m/s

    # The magnetometer.
    settled_tilt: float = 0.12  # rad: with more doubt than this, each field is taken as it comes.
    field_noise: float = 0.02
    vertical_field_noise: float = 0.012  # Less, since errors of heading do not reach it.
    misfit_gain: float = 0.48  # The share of the recent misfit that adds to both.
    still_misfit: float = 0.43  # It adds 1 / this times as much at rest, where the gyro is sure.
    misfit_memory: float = 0.39  # s
    misshape_memory: float = 0.42  # s
    dip_walk: float = 0.018  # Of the field's strength and dip, while turning.
    hard_iron_prior: float = 0.0032
    hard_iron_walk: float = 0.0011
    new_iron_gain: float = 1.2  # What a gross misfit adds to that walk, for a magnet just come,
    old_iron_gain: float = 0.31  # and for one that was there from the start.
    soft_iron_prior: float = 0.017
    delay_prior: float = 0.071  # s
    heading_walk: float = 0.018  # rad, until the gyro's noise has been seen at rest
    heading_walk_gain: float = 38.0  # From then on, this many times that noise.


VEHICLE = {"travel_prior": 15.0, "sustained_prior": 1.0, "sustained_gain": 1.0, "calm_rate": 0.2}
"""What differs for something on wheels, which may be under way from the start, and stays level."""

KNOWN_BIAS = {"widest_share": 0.001}
"""What differs when a calibration gives the gyro's bias, which may have moved a little since."""

SMOOTHING = {
    "vertical_field_noise": 0.032,
    "hard_iron_walk": 0.0022,
    "field_noise": 0.053,
    "misfit_gain": 0.34,
    "still_misfit": 0.35,
    "misfit_memory": 0.21,
    "misshape_memory": 0.61,
    "delay_prior": 0.049,
    "dip_walk": 0.016,
    "hard_iron_prior": 0.014,
    "new_iron_gain": 2.0,
    "old_iron_gain": 0.3,
    "soft_iron_prior": 0.016,
    "heading_walk": 0.014,
    "heading_walk_gain": 45.0,
    "transient_noise": 0.038,
    "transient_gain": 1.0,
    "oscillation_gain": 0.98,
    "scale_prior": 0.009,
}
"""What differs when later samples count too: the gyro counts for more, and so does new iron."""
