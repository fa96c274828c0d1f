"""Samples from text logs: one file with every sensor, or a file a sensor."""

import contextlib
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError
from gyrokin_core.io.tables import Table
from imu_fusion.kernels.timing import LONGEST_GAP, LONGEST_REVERSAL
from imu_fusion.recordings.alignment import Follower
from imu_fusion.recordings.clocks import Clock, find_clock
from imu_fusion.recordings.columns import SENSOR_NAMES, Triple, find_sensor, stray_column
from imu_fusion.recordings.source import LARGEST_READING, Overrides, Report, Samples
from imu_fusion.recordings.units import FACTORS

MOST_FILES = 200

_LOG_SUFFIXES = (".csv", ".tsv", ".txt", ".log", ".dat")
_LATEST_TICK = 1e30
_HELD_SHARE = (0.3, 0.995)  # Of repeated fields: a slow sensor, written into every row.


class LogSource:
    """A `Source` for log files, and folders of them."""

    frame_id = "imu_link"

    def __init__(self, paths: Sequence[Path], overrides: Overrides, report: Report) -> None:
        self.stated_units: dict[str, str] = {}
        self._overrides, self._report = overrides, report
        self._tables = [table for path in paths for table in _tables_at(path)]
        self._sensors: dict[str, Triple] = {}
        self._clocks: dict[Table, Clock] = {}
        self._followers: list[str] = []
        self._field_is_held = False

    def prepare(self) -> int:
        self._find("gyro", required=True)
        self._find("accel", required=True)
        if self._overrides.use_mag:
            self._find("mag", required=False)
        if gravity := find_sensor(self._tables, "gravity"):
            self._sensors["gravity"] = gravity
        main = self._sensors["gyro"].table
        tables = dict.fromkeys(triple.table for triple in self._sensors.values())
        self._clocks = {table: find_clock(table, self._overrides, self._report) for table in tables}
        self._report.facts["time"] = self._clocks[main].description
        self._followers = [sensor for sensor in self._sensors if self._has_own_rows(sensor)]
        for sensor in self._followers:
            self._check_overlap(sensor)
        if "mag" in self._sensors:
            fields = self._head(["mag"])[:, 1:]
            repeats = np.sum((fields[1:] == fields[:-1]).all(axis=1)) / max(len(fields), 1)
            self._field_is_held = _HELD_SHARE[0] < repeats < _HELD_SHARE[1]
        return main.estimate_rows()

    def samples(self) -> Generator[Samples, None, None]:
        together = [sensor for sensor in self._sensors if sensor not in self._followers]
        followers = {name: Follower(self._own_rows(name)) for name in self._followers}
        last_field = np.full(3, np.nan)
        for block in self._own_rows(*together) if followers else self._rows(together):
            times = block[:, 0]
            found = dict(zip(together, np.hsplit(block[:, 1:], len(together)), strict=True))
            for name, follower in followers.items():
                found[name] = (follower.fresh if name == "mag" else follower.interpolated)(times)
            absent = np.full((len(block), 3), np.nan)
            mag, gravity = found.get("mag", absent), found.get("gravity", absent)
            if self._field_is_held:
                held = (mag == np.vstack([last_field, mag[:-1]])).all(axis=1)
                last_field, mag = mag[-1], np.where(held[:, None], np.nan, mag)
            up = gravity / np.maximum(np.linalg.norm(gravity, axis=1, keepdims=True), 1e-9)
            yield Samples(times, found["gyro"], found["accel"], mag * self._field_factor(), up)

    def fields(self) -> Generator[Floats, None, None]:
        self._find("mag", required=True)
        triple = self._sensors["mag"]
        for block in self._numbers(triple.table, triple.columns):
            yield block * triple.signs * self._field_factor()

    def _find(self, sensor: str, *, required: bool) -> None:
        triple = find_sensor(self._tables, sensor, getattr(self._overrides, sensor))
        if triple:
            self._sensors[sensor] = triple
            self._report.facts[SENSOR_NAMES[sensor]] = str(triple)
            if unit := triple.unit(sensor):
                self.stated_units[sensor] = unit
        elif not required and (stray := stray_column(self._tables, sensor)):
            self._report.problems[SENSOR_NAMES[sensor]] = (
                f"not used, as {stray!r} is not one of three axes; name them with --{sensor} X,Y,Z"
            )
        elif required:
            first = self._tables[0]
            seen = f"its columns: {', '.join(column.name for column in first.columns):.300}"
            if len(self._tables) > 1:
                seen = f"the files: {', '.join(table.path.name for table in self._tables):.300}"
            elif not first.has_header:
                seen = f"it has no header, so its columns are 1 to {len(first.columns)}"
            raise InputError(
                f"{first.path if len(self._tables) == 1 else first.path.parent}: found no "
                f"{SENSOR_NAMES[sensor]} ({seen}); name its columns with --{sensor} X,Y,Z"
            )

    def _field_factor(self) -> float:
        return FACTORS["mag"][self.stated_units.get("mag", "T")]

    def _has_own_rows(self, sensor: str) -> bool:
        """Whether a sensor is in another file than the gyroscope, or in other rows of it."""
        if self._sensors[sensor].table is not self._sensors["gyro"].table:
            return True
        filled = np.isfinite(self._head(["gyro", sensor])[:, [1, 4]])
        gyro, other = filled.T
        if sensor == "mag":
            return bool(np.sum(other & ~gyro) > 0.2 * np.sum(other))
        return bool(np.sum(gyro != other) > 0.2 * np.sum(gyro))

    def _check_overlap(self, sensor: str) -> None:
        """Files that begin far apart in time are not on one clock."""
        ours, theirs = self._head(["gyro"])[:, 0], self._head([sensor])[:, 0]
        if not (len(ours) and len(theirs)):
            return
        apart = max(theirs.min() - ours.max(), ours.min() - theirs.max())
        if apart > LONGEST_GAP:
            self._report.problems[f"{sensor} clock"] = (
                f"{self._sensors[sensor].table.path.name} begins {theirs[0] - ours[0]:+.6g} s from "
                "the gyroscope, and is used only where they overlap; if the files are on "
                "different clocks, choose a shared one with --time"
            )

    def _head(self, sensors: list[str]) -> Floats:
        return next(self._rows(sensors), np.empty((0, 1 + 3 * len(sensors))))

    def _own_rows(self, *sensors: str) -> Iterator[Floats]:
        """The rows in which the first sensor has a reading, on a clock that runs forward."""
        latest = -np.inf
        for block in self._rows(list(sensors)):
            if len(block := block[np.isfinite(block[:, 1:4]).all(axis=1)]):
                before = np.append(latest, block[:-1, 0])
                if (back := block[:, 0] < before - LONGEST_REVERSAL).any():
                    raise InputError(
                        f"{self._sensors[sensors[0]].table.path}: time runs backward after "
                        f"{before[back][0]:.3f} s, so the sensors cannot be matched; split it there"
                    )
                latest = block[-1, 0]
                yield block

    def _rows(self, sensors: list[str]) -> Iterator[Floats]:
        """Blocks of seconds, then x, y and z of each of these sensors, which share a file."""
        triples = [self._sensors[sensor] for sensor in sensors]
        table = triples[0].table
        clock = self._clocks[table]
        seconds, ticks = clock.reader(), len(clock.columns)
        columns = [*clock.columns, *(column for triple in triples for column in triple.columns)]
        signs = [sign for triple in triples for sign in triple.signs]
        untimed = 0
        for block in self._numbers(table, columns):
            timed = (np.abs(block[:, :ticks]) < _LATEST_TICK).all(axis=1)
            if untimed := untimed + int(np.sum(~timed)):
                self._report.problems[f"times in {table.path.name}"] = (
                    f"left out {untimed:,} rows that have no time"
                )
            if len(block := block[timed]):
                readings = block[:, ticks:] * signs
                readings[np.abs(readings) > LARGEST_READING] = np.nan
                yield np.column_stack([seconds(block[:, :ticks]), readings])

    def _numbers(self, table: Table, columns: Sequence[int]) -> Iterator[Floats]:
        """`table.numbers`, with damaged rows left out and reported, unless they are the most."""
        count, first = 0, ""

        def note(damage: str) -> None:
            nonlocal count, first
            count, first = count + 1, first or damage
            self._report.problems[f"rows in {table.path.name}"] = (
                f"left out {count:,} that cannot be read; the first is {first}"
            )

        read = 0
        for block in table.numbers(columns, note):
            read += len(block)
            yield block
        if count > read:
            raise InputError(f"most rows cannot be read; the first is {first}")


def _tables_at(path: Path) -> list[Table]:
    """The table in a file, or those among a folder's files."""
    if not path.is_dir():
        table = Table(path)
        if not table.has_rows:
            raise InputError(f"{path}: has a header but no rows")
        return [table]
    files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in _LOG_SUFFIXES]
    if len(files) > MOST_FILES:
        raise InputError(f"{path}: more than {MOST_FILES} logs; name the ones to read")
    tables = []
    for file in files:
        with contextlib.suppress(InputError):  # Apps leave empty files for sensors that were off.
            tables += [] if file.name.startswith(".") or file.is_dir() else _tables_at(file)
    if not tables:
        raise InputError(f"{path}: holds neither a bag nor logs ({', '.join(_LOG_SUFFIXES)})")
    return tables
