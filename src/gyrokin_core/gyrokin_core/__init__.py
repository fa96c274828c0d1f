"""What two or more of Gyrokin's packages need."""
