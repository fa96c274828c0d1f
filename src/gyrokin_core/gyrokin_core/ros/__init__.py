"""The shell that every node shares. Only this subpackage of the core imports rclpy."""
