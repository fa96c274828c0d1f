# The parameters that are changed most, at their defaults. Copy this file, edit it, and pass it
# as params_file. Each node's page under docs/ lists all of its parameters.

/**/imu_fusion:
  ros__parameters:
    motion: free          # vehicle, on a wheeled robot or a car
    use_mag: true         # false, if there is no magnetometer or it sits beside a motor
    world_frame: enu
    publish_tf: false

/**/dh_chain:
  ros__parameters:
    parent_frame: world
    publish_tf: true

/**/gyro_dynamics:
  ros__parameters:
    parent_frame: world
    time_scale: 1.0
