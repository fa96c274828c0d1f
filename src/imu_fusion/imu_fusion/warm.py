"""Compile the kernels, or load them from the cache, before the first sample comes."""

from gyrokin_core.vectors import Z_AXIS, ZERO
from imu_fusion.filter import Filter
from imu_fusion.timing import Timeline


def warm() -> None:
    """Call every kernel that the node uses."""
    Filter().update(0.0, ZERO, Z_AXIS)
    Timeline().step(0.0)
    Timeline().steps([0.0])
