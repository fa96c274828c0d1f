"""The node's executable. It lies outside the package, so as to heed signals while that loads."""

from gyrokin_core.ros.start import start


def main() -> int:
    return start("gyro_dynamics.ros.node")
