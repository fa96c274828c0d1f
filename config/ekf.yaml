# How robot_localization reads imu_fusion. Merge this into your own file, beside your odometry.
/**/ekf_filter_node:
  ros__parameters:
    imu0: imu/data
    imu0_config: [
      false, false, false,  # x, y, z
      true,  true,  false,  # roll, pitch, yaw: turn yaw on only with a calibrated magnetometer
      false, false, false,  # velocities along x, y, z
      true,  true,  true,   # rates of roll, pitch and yaw, with the gyro's bias already removed
      false, false, false,  # accelerations
    ]
    imu0_differential: false
    imu0_relative: false
    imu0_queue_size: 50
    # imu/data holds gravity, unless imu_fusion's remove_gravity_vector is set.
    imu0_remove_gravitational_acceleration: true
