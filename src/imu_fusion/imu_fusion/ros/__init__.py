"""The ROS side of imu_fusion: thin modules over the library."""
