"""ROS 1 and ROS 2 bags, without ROS. The rosbags package is imported when a bag is opened."""

from gyrokin_core.io.bags.formats import IMU, MAGNETIC_FIELD, VECTOR, Topic, bag_format
from gyrokin_core.io.bags.messages import header
from gyrokin_core.io.bags.reader import Bag, Record, open_bag
from gyrokin_core.io.bags.writer import BagWriter, write_bag

__all__ = [
    "IMU",
    "MAGNETIC_FIELD",
    "VECTOR",
    "Bag",
    "BagWriter",
    "Record",
    "Topic",
    "bag_format",
    "header",
    "open_bag",
    "write_bag",
]
