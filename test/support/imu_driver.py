"""An IMU driver for tests and benchmarks: sends a running node samples, and reads its answers."""

import itertools
import re
import struct
import time

import numpy as np
import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu, MagneticField
from std_srvs.srv import Trigger

from gyrokin_core.ros import messages
from gyrokin_core.ros.parameters import rules
from imu_fusion.ros.settings import Settings
from support.ros import PATIENCE, values_of

EPOCH = 1.7e9
AT_REST = {"gyr": (0, 0, 0), "acc": (0, 0, 9.80665)}

_WINDOW = 20  # Samples sent before pausing for answers, so that no transport's buffer overflows.


def imu(stamp, gyr, acc, frame="imu_link", **fields):
    message = Imu(
        angular_velocity=messages.vector3(gyr), linear_acceleration=messages.vector3(acc), **fields
    )
    message.header.stamp, message.header.frame_id = messages.stamp(round(stamp * 1e9)), frame
    return message


def field(stamp, mag, frame="imu_link"):
    message = MagneticField(magnetic_field=messages.vector3(mag))
    message.header.stamp, message.header.frame_id = messages.stamp(round(stamp * 1e9)), frame
    return message


def imus_of(motion, start=EPOCH):
    return list(map(imu, start + motion.times, motion.gyr, motion.acc))


def fields_of(motion, start=EPOCH, frame="imu_link"):
    return [field(start + t, mag, frame) for t, mag in zip(motion.times, motion.mag, strict=True)]


def attitudes(outputs):
    wxyz = np.array([messages.wxyz_of(each.orientation) for each in outputs])
    return Rotation.from_quat(wxyz[:, [1, 2, 3, 0]])


def numbers(serialized):
    """The 37 float64s of each serialized Imu, far sooner than deserializing gives them."""
    return np.array([np.frombuffer(data[-37 * 8 :]) for data in serialized])


def vectors(outputs, name):
    return np.array([messages.xyz_of(getattr(each, name)) for each in outputs])


class Driver:
    """Talks to the node in `namespace`, whose process is `process`, once both ends are matched."""

    def __init__(self, ros, process, namespace, *, name="imu_fusion", reliable=True, mag=True):
        self.ros, self.process, self.name = ros, process, f"{namespace}/{name}"
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=1000, reliability=policy)
        self.imu = ros.publisher(Imu, f"{namespace}/imu/data_raw", qos)
        self.mag = ros.publisher(MagneticField, f"{namespace}/imu/mag", qos, wait=mag)
        # No executor serves this node: taking the bytes directly is many times cheaper.
        self._ear = rclpy.create_node("ear", namespace=namespace, start_parameter_services=False)
        self._output = self._ear.create_subscription(
            Imu, "imu/data", lambda _: None, 4000, raw=True
        )
        self._greetings = itertools.count()
        self._last = b""
        self.newest = b""
        """The latest serialized output, greetings aside."""

    def __enter__(self):
        self.flush()
        return self

    def __exit__(self, *_):
        self._ear.destroy_node()

    def take(self):
        """The serialized outputs that have come since the last call."""
        taken = [
            data for data, _ in iter(lambda: self._output.handle.take_message(Imu, True), None)
        ]
        self._last = taken[-1] if taken else self._last
        outputs = [data for data in taken if b"greeting" not in data]
        self.newest = outputs[-1] if outputs else self.newest
        return outputs

    def flush(self):
        """Return all that is still to come, by sending samples until one of them is answered."""
        frame, outputs = f"greeting {next(self._greetings)}.", []

        def answered():
            self.imu.publish(imu(1.0, **AT_REST, frame=frame))
            outputs.extend(self.take())
            return frame.encode() in self._last

        self.ros.wait_for(answered, f"an output from {self.name}")
        return outputs

    def play(self, imus, fields=(), expected=None, window=_WINDOW):
        """Send each sample, after its field unless that is None, and return the outputs."""
        mags = itertools.chain(fields, itertools.repeat(None))
        pairs = (
            ((self.mag, mag), (self.imu, sample)) for sample, mag in zip(imus, mags, strict=False)
        )
        sequence = [each for each in itertools.chain(*pairs) if each[1] is not None]
        unanswered = 0 if expected is None else len(imus) - expected
        return [deserialize_message(data, Imu) for data in self.send(sequence, unanswered, window)]

    def send(self, sequence, unanswered=0, window=_WINDOW):
        """Publish (publisher, message) pairs as fast as they are answered, and return the bytes."""
        outputs, due = [], -unanswered
        for publisher, message in sequence:
            publisher.publish(message)
            due += publisher is self.imu
            self._await(outputs, due - window + 1)
        self._await(outputs, due)
        return outputs

    def keep_playing(self, motion, until, frame="imu_link"):
        """Play the motion's first samples again and again, until a diagnostic matches."""
        inputs = imus_of(motion)[:5], fields_of(motion, frame=frame)[:5]
        timer = self.ros.node.create_timer(0.1, lambda: self.play(*inputs))
        try:
            return self.ros.diagnostic(self.name, lambda status: re.search(until, status.message))
        finally:
            self.ros.node.destroy_timer(timer)

    def stream(self, rate, seconds, with_mag=False):
        """Send at a steady rate whatever the node does. Return the counts sent and answered."""
        sample = bytearray(serialize_message(imu(0.0, (0.01, 0.0, 0.3), (0.1, 0.2, 9.8))))
        mag = bytearray(serialize_message(field(0.0, (0.0, 2e-5, -4e-5))))
        count, answered, began, epoch = round(rate * seconds), 0, time.monotonic(), time.time_ns()
        for index in range(count):
            time.sleep(max(0.0, began + index / rate - time.monotonic()))
            stamp = divmod(epoch + round(index / rate * 1e9), 10**9)
            sample[4:12] = mag[4:12] = struct.pack("=iI", *stamp)
            if with_mag:
                self.mag.publish(bytes(mag))
            self.imu.publish(bytes(sample))
            if index % _WINDOW == 0:
                answered += len(self.take())
        return count, answered + len(self.flush())

    def flood(self, until):
        """Send faster than any node works, until a condition holds. Return how many were sent."""
        sample = bytearray(serialize_message(imu(0.0, **AT_REST)))
        deadline = time.monotonic() + PATIENCE
        for index in itertools.count():
            sample[4:12] = struct.pack("=iI", *divmod(index * 10**6, 10**9))  # 1 ms apart.
            self.imu.publish(bytes(sample))
            if index % _WINDOW == 0:
                self.take()
                time.sleep(0.001)
            if index % 500 == 0 and until():
                break
            assert time.monotonic() < deadline, self.process.output
        return index

    def set(self, **parameters):
        result = self.ros.set_parameters(self.name, parameters)
        assert result.successful, result.reason

    def restore_defaults(self, **exceptions):
        """Also makes the filter forget everything."""
        self.flush()
        changeable = {name: rule.default for name, rule in rules(Settings) if not rule.fixed}
        self.set(**changeable | exceptions)
        assert self.call("reset").success

    def call(self, service):
        return self.ros.call(Trigger, f"{self.name}/{service}")

    def complaint(self, *words):
        """The next diagnostic that holds all these words."""
        return self.ros.diagnostic(self.name, lambda s: all(w in s.message for w in words))

    def diagnostic_with(self, key, value):
        return self.ros.diagnostic(self.name, lambda status: values_of(status)[key] == value)

    def _await(self, outputs, count):
        deadline = time.monotonic() + PATIENCE
        while len(outputs) < count:
            assert time.monotonic() < deadline, f"{len(outputs)} of {count}\n{self.process.output}"
            time.sleep(0.0002)
            outputs += self.take()
