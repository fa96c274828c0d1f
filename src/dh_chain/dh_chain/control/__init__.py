"""The supervisor that moves a chain, and the robot behind it. It has no ROS and no clock."""
