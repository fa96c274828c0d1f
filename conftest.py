"""What every test shares: a private DDS domain, seeded properties, and the ROS fixtures."""

import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

sys.path.insert(0, str(Path(__file__).parent / "test"))  # `pythonpath` needs pytest 7.

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
if os.environ.get("ROS_DISTRO") == "humble":  # It has no discovery range.
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ["MPLBACKEND"] = "Agg"
os.environ.pop("ROS_STATIC_PEERS", None)
# Under nohup, the programs that the tests start would ignore SIGHUP too. No handler is inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def dds_domain():
    from support.ros import private_domain

    with private_domain() as domain:
        yield domain


def _ros_fixture(dds_domain):
    from support.ros import Ros

    with Ros() as ros:
        yield ros


# A `support.ros.Ros` for one test, or for all the tests of a file.
ros = pytest.fixture(_ros_fixture, name="ros")
module_ros = pytest.fixture(_ros_fixture, name="module_ros", scope="module")
