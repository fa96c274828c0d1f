"""The gyro_dynamics node."""
