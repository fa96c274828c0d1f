"""Which column of a log tells the time, and in what unit."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError
from gyrokin_core.io.tables import Table
from imu_fusion.kernels.timing import LONGEST_GAP
from imu_fusion.recordings.columns import name_and_unit, words
from imu_fusion.recordings.source import Overrides, Report
from imu_fusion.recordings.units import FACTORS, factor_of, unit_named

# Matched against a heading's words, the most trusted first.
_TIME_PATTERNS = (
    r"header stamp( secs?)?$|sample time fine",
    r"^(t|ts|time ?stamps?|stamp|secs?|seconds|millis|micros|nanos|[mun]s)$|^time$",
    r"time|stamp|elapsed|epoch|zeit|temps|tiempo|^date$",
)
_COUNTER = re.compile(r"count|^(sample|packet|frame)s?( n\w*)?$|^(index|seq|n)$")
_NOT_THE_TIME = re.compile(r"delta|\bdt\b|diff|interval|zone|\b(nano|n)secs?$")
_NANOSECONDS = re.compile(r"\b(nano|n)secs?$")
_TICKS_OF_NAME = {"millis": 1e3, "micros": 1e6, "nanos": 1e9, "sample time fine": 1e4}
_RATE_REMARK = re.compile(
    r"(?:sampl\w*|update|data|output)[ _]?(?:rate|freq\w*)\W*(?:hz\W*)?(\d+(?:[.,]\d+)?) ?(k?)",
    re.IGNORECASE,
)
_UNIX_TIMES = (5e8, 5e9)  # Seconds: 1985 to 2128.
_LONGEST_PERIOD = 0.25  # Seconds. The thousandfold range of rates from 4 Hz up has one unit.
_WRAPS = (2.0**16, 2.0**32, 86_400.0, 3600.0)  # Counters, timers, hh:mm:ss and mm:ss.


class Clock(NamedTuple):
    """How a log's rows get their times. With no columns, the rows themselves are the ticks."""

    columns: tuple[int, ...]
    """The ticks, and then perhaps nanoseconds to add."""
    ticks_per_second: float
    description: str

    def reader(self) -> Callable[[Floats], Floats]:
        """A function from successive blocks of `columns` to seconds, which undoes wrapping."""
        previous, wrapped, rows = np.nan, 0.0, 0

        def seconds(block: Floats) -> Floats:
            nonlocal previous, wrapped, rows
            rows += len(block)
            if not self.columns:
                return np.arange(rows - len(block), rows) / self.ticks_per_second
            ticks = _ticks(block)
            steps = np.diff(ticks, prepend=previous)
            wraps = np.zeros_like(ticks)
            for period in _WRAPS:
                longest = min(LONGEST_GAP * self.ticks_per_second, period / 100.0)
                wraps[(steps > -period) & (steps < longest - period)] = period
            offsets = wrapped + np.cumsum(wraps)
            previous, wrapped = ticks[-1], offsets[-1]
            return (ticks + offsets) / self.ticks_per_second

        return seconds


def find_clock(table: Table, overrides: Overrides, report: Report) -> Clock:
    """The best clock that a log offers. One that cannot be used is passed over, and reported."""
    if overrides.rate:
        return Clock((), overrides.rate, f"evenly spaced at {overrides.rate:g} Hz, as given")
    labels = [" ".join(name_and_unit(column, ["time"])[0]) for column in table.columns]
    faults = []
    for column in [table.index(overrides.time)] if overrides.time else _time_columns(labels):
        try:
            clock = _stamp_clock(table, column, labels[column], overrides.time_unit)
        except _UnusableError as fault:
            faults.append(f"{table.path}: column {table.columns[column].name!r} {fault}")
            continue
        if faults:
            report.problems["time"] = f"{faults[0]}; another column was used"
        return clock
    if not overrides.time and (rate := _remarked_rate(table)):
        if faults:
            report.problems["time"] = f"{faults[0]}; the file's stated rate was used"
        return _counter_clock(table, labels, rate)
    cause = faults[0] if faults else f"{table.path}: no column tells the time (see --time)"
    raise InputError(f"{cause}; give --rate HZ to take the samples as evenly spaced")


class _UnusableError(Exception):
    """Why a column cannot serve as the clock."""


def _time_columns(labels: list[str]) -> list[int]:
    matches = (
        index
        for pattern in _TIME_PATTERNS
        for index, label in enumerate(labels)
        if re.search(pattern, label) and not _NOT_THE_TIME.search(label)
    )
    return list(dict.fromkeys(matches))


def _stamp_clock(table: Table, column: int, label: str, given_unit: str) -> Clock:
    heading = table.columns[column]
    columns: tuple[int, ...] = (column,)
    if re.search(r"\bsecs?$", " ".join(words(heading.name))):
        names = enumerate(" ".join(words(each.name)) for each in table.columns)
        columns += tuple(index for index, name in names if _NANOSECONDS.search(name))[:1]
    ticks = _first_ticks(table, columns)
    step = _typical_step(ticks)
    stated = unit_named("time", name_and_unit(heading, ["time"])[1] or label)
    if given_unit:
        per_second, origin = 1.0 / factor_of("time", given_unit), f"in {given_unit}, as given"
    elif stated or label in _TICKS_OF_NAME:
        per_second = _TICKS_OF_NAME.get(label) or 1.0 / FACTORS["time"][stated or "s"]
        origin = f"in {stated or f'1/{per_second:g} s'}, from the header"
    else:
        unit = _guess_unit(float(np.median(ticks)), step)
        per_second, origin = 1.0 / FACTORS["time"][unit], f"in {unit}, judging by its values"
    _refuse_coarse(ticks / per_second, step / per_second)
    return Clock(columns, float(f"{per_second:.12g}"), f"{heading.name}, {origin}")


def _first_ticks(table: Table, columns: tuple[int, ...]) -> Floats:
    damage: list[str] = []
    block = next(table.numbers(columns, damage.append), np.empty((0, len(columns))))
    ticks = _ticks(block[(np.abs(block) < 1e30).all(axis=1)])
    if len(ticks) <= len(damage):
        detail = f" ({damage[0].partition(', ')[2]})" if damage else ""
        raise _UnusableError(f"holds no times{detail}")
    return ticks


def _ticks(block: Floats) -> Floats:
    return block[:, 0] + (block[:, 1] * 1e-9 if block.shape[1] > 1 else 0.0)


def _typical_step(ticks: Floats) -> float:
    """The mean step without the gaps, so that repeated stamps do not hide the rhythm."""
    steps = np.diff(ticks)
    if len(steps) and not steps.any():
        raise _UnusableError(
            f"reads {ticks[0]:.6g} in every row, as when a spreadsheet rounds long stamps"
        )
    if np.sum(steps < 0.0) > np.sum(steps > 0.0):
        raise _UnusableError("runs backward, so sort the rows with the oldest first")
    if not len(steps):
        return 0.0
    usual = np.percentile(steps[steps > 0.0], 90, method="lower")
    return float(np.mean(steps[(steps >= 0.0) & (steps <= 3.0 * usual)]))


def _guess_unit(value: float, step: float) -> str:
    for unit, factor in FACTORS["time"].items():
        if _UNIX_TIMES[0] < value * factor < _UNIX_TIMES[1] and 1e-5 < step * factor < LONGEST_GAP:
            return unit
    if _LONGEST_PERIOD < step < 1.05:
        raise _UnusableError(
            f"goes up by {step:.3g} a row, so it could count samples, seconds or milliseconds "
            "(see --time-unit)"
        )
    units = FACTORS["time"].items()
    return next((unit for unit, factor in units if step * factor <= _LONGEST_PERIOD), "ns")


def _refuse_coarse(seconds: Floats, period: float) -> None:
    steps = np.diff(seconds)
    resolution = np.min(steps[steps > 0.0], initial=np.inf)
    if _LONGEST_PERIOD < resolution < np.inf and period < 0.5 * resolution:
        raise _UnusableError(
            f"is rounded to {resolution:.3g} s, as by a spreadsheet, though the rate is about "
            f"{1.0 / period:.3g} Hz"
        )
    if period > LONGEST_GAP:
        raise _UnusableError(f"steps by {period:.3g} s, too slow to fuse (see --time-unit)")


def _remarked_rate(table: Table) -> float | None:
    """The rate that a comment gives, such as `// Sample rate: 50.0Hz`."""
    for line in table.preamble:
        if remark := _RATE_REMARK.search(line):
            rate = float(remark[1].replace(",", ".")) * (1000.0 if remark[2] else 1.0)
            return rate if rate >= 1.0 / LONGEST_GAP else None
    return None


def _counter_clock(table: Table, labels: list[str], rate: float) -> Clock:
    """A counter shows lost samples, which counting the rows would not."""
    for index, label in enumerate(labels):
        if _COUNTER.search(label):
            counts = next(table.numbers([index], lambda _: None), np.empty((0, 1)))[:, 0]
            if len(counts) > 1 and np.mean(counts[1:] == counts[:-1] + 1.0) > 0.5:
                name = table.columns[index].name
                return Clock((index,), rate, f"{name}, counting at the file's stated {rate:g} Hz")
    return Clock((), rate, f"evenly spaced at the file's stated {rate:g} Hz")
