"""A browser view of TF, markers and health, with controls for the gyroscope and the goal."""
