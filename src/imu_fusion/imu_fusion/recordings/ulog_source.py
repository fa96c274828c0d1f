"""Readings from PX4's own .ulg files. Their axes are forward, right and down."""

import contextlib
import io
import struct
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError
from gyrokin_core.optional import require
from gyrokin_core.units import MAGNETIC_FIELD
from imu_fusion.recordings.merging import merged
from imu_fusion.recordings.source import Overrides, Report, Source
from imu_fusion.samples import readings
from imu_fusion.samples.readings import BLOCK_SIZE

_IMU = "sensor_combined"
_FIELD_TOPICS = ("vehicle_magnetometer", _IMU)  # Older releases have it beside the rates.
_GYRO, _ACCEL, _FIELD = "gyro_rad", "accelerometer_m_s2", "magnetometer_ga"
_FILE_HEADER_BYTES = 16
_MESSAGE_HEADER = struct.Struct("<Hx")  # The length of what follows, and its type.


class UlogSource(Source):
    def __init__(self, path: Path, overrides: Overrides, report: Report) -> None:
        super().__init__(overrides, report)
        self._path, self._topics = path, read_topics(path, _FIELD_TOPICS, report)
        with_field = (
            name for name in _FIELD_TOPICS if f"{_FIELD}[0]" in self._topics.get(name, ())
        )
        self._field_topic = next(with_field, "")
        self.stated_units = {"gyro": "rad/s", "accel": "m/s^2"}

    def prepare(self) -> int:
        if not {f"{_GYRO}[0]", f"{_ACCEL}[0]"} <= self._topics.get(_IMU, {}).keys():
            raise InputError(f"{self._path}: holds no {_IMU} messages with rates and acceleration")
        self._report.facts |= {"IMU": _IMU, "time": "its timestamps"}
        if self._field_topic and self._overrides.use_mag:
            self._report.facts["magnetometer"] = self._field_topic
            self.stated_units["mag"] = "gauss"
        return len(self._topics[_IMU]["timestamp"])

    def readings(self) -> Generator[Floats, None, None]:
        fields = [self._fields()] if "mag" in self.stated_units else []
        yield from merged([*fields, self._imus()])

    def fields(self) -> Generator[Floats, None, None]:
        if not self._field_topic:
            raise InputError(f"{self._path}: holds no magnetometer's readings")
        yield from (block[:, readings.MAG :][:, :3] for block in self._fields())

    def _imus(self) -> Iterator[Floats]:
        for rows, block in self._blocks(_IMU, readings.RATES | readings.FORCE):
            block[:, readings.GYR :][:, :3] = _vectors(self._topics[_IMU], _GYRO, rows)
            block[:, readings.ACC :][:, :3] = _vectors(self._topics[_IMU], _ACCEL, rows)
            block[:, readings.STEP] = 1.0 / (self._overrides.rate or np.nan)
            yield block

    def _fields(self) -> Iterator[Floats]:
        for rows, block in self._blocks(self._field_topic, readings.FIELD):
            gauss = _vectors(self._topics[self._field_topic], _FIELD, rows)
            block[:, readings.MAG :][:, :3] = gauss * MAGNETIC_FIELD.units["gauss"]
            yield block

    def _blocks(self, topic: str, carries: int) -> Iterator[tuple[slice, Floats]]:
        stamps = self._topics[topic]["timestamp"]
        for start in range(0, len(stamps), BLOCK_SIZE):
            rows = slice(start, start + BLOCK_SIZE)
            yield rows, readings.blank(len(stamps[rows]), carries, stamps[rows] / 1e6)


def read_topics(path: Path, names: Sequence[str], report: Report) -> dict[str, Any]:
    """The fields of those of these topics that the file has. What is missing is reported."""
    reader = require("pyulog", "Reading a .ulg file").ULog
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # pyulog prints where our CSV may go.
            log = reader(str(path), list(names))
    except Exception as error:  # A damaged file gives errors of every kind.
        raise InputError(f"{path}: is not a whole ULog file ({error!s:.100})") from None
    if log.file_corruption:
        report.problems["file"] = "parts of it are damaged, and were left out"
    elif _is_cut_short(path):
        end = log.last_timestamp / 1e6
        report.problems["file"] = f"it is cut short: what came after {end:.3f} s is missing"
    if log.dropouts:
        lost, first = sum(x.duration for x in log.dropouts), log.dropouts[0].timestamp / 1e6
        report.problems["dropouts"] = (
            f"the logger lost {lost} ms of data in all, beginning at {first:.3f} s"
        )
    topics = {each.name: each.data for each in reversed(log.data_list)}
    for name in {each.name for each in log.data_list if each.data is not topics[each.name]}:
        report.facts[name] = "has several instances, of which the first was taken"
    return topics


def _is_cut_short(path: Path) -> bool:
    """Whether the file ends within a message, which pyulog passes over in silence."""
    size = path.stat().st_size
    with path.open("rb") as file:
        at = file.seek(_FILE_HEADER_BYTES)
        while at + _MESSAGE_HEADER.size <= size:
            (length,) = _MESSAGE_HEADER.unpack(file.read(_MESSAGE_HEADER.size))
            at = file.seek(length, io.SEEK_CUR)
    return at != size


def _vectors(topic: Any, name: str, rows: slice) -> Floats:
    return np.column_stack([topic[f"{name}[{axis}]"][rows] for axis in range(3)]).astype(float)
