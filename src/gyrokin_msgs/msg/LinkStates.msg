# The pose of each link's frame, and the velocity of its origin, in header.frame_id.
std_msgs/Header header
string[] names
geometry_msgs/Pose[] poses
geometry_msgs/Twist[] twists
