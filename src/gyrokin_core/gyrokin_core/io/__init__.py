"""Reading and writing files, without ROS."""
