"""Finding the best fit without a first guess."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gyro_dynamics.fitting.attitude_problem import AttitudeProblem
from gyro_dynamics.fitting.continuation import (
    LEAST_SAMPLES,
    Stage,
    all_minima,
    first_span,
    first_stage,
    follow,
    improve,
)
from gyro_dynamics.fitting.measurement import Measurement, Rates, Record, Track
from gyro_dynamics.fitting.problem import FRICTION_NAMES, Problem
from gyro_dynamics.fitting.rate_problem import RateProblem
from gyro_dynamics.fitting.release import (
    Release,
    extend_back,
    find_release,
    information,
    next_movement,
)
from gyro_dynamics.fitting.result import Fit
from gyro_dynamics.fitting.solution import solve, with_measured_spin, with_profile
from gyro_dynamics.fitting.summary import summarize
from gyro_dynamics.fitting.track_problem import TrackProblem, mirrored
from gyro_dynamics.model import Model
from gyro_dynamics.sensors.imu import MOUNTS
from gyrokin_core.errors import InputError, unknown_name

LONGEST_RECORD = 600.0

_STILL_TRACK = "the tracked point does not move; is it the tip?"
_QUARTER = 0.5 * math.pi
_ROLL_AND_PITCH = {"x": (0.0, -_QUARTER), "y": (_QUARTER, 0.0), "z": (0.0, 0.0)}
"""Of an IMU whose named axis runs up the rod."""
_MOST_SAMPLES = 20_000
_MOST_ATTEMPTS = 12
_HOPELESS_NOISE = 0.3
_LARGEST_GYRO_NOISE = 0.1  # rad/s
_CLEARLY_BETTER = 1.15
"""The ratio of information at which one motion is preferred to another."""


def fit(
    gyroscope: Model,
    measured: Record,
    *,
    friction: Sequence[str] = FRICTION_NAMES,
    mount: str = "frame",
    progress: Callable[[float], object] = lambda _: None,
) -> Fit:
    """Estimate the state at the release, the friction and, for a track, the camera.

    The longest stretch of free motion is fitted. A hold before it, whatever follows it, and
    outliers within it are left out. If the record measures the spin, the rotor's inertia is fitted.

    Args:
        gyroscope: Gives the masses and sizes, and the friction that is not fitted.
        measured: A `Measurement`, a `Track` or `Rates`, as `read_measurement` returns.
        friction: The names of the coefficients to fit.
        mount: Whose attitudes or rates those are: "frame" or "rotor". A plain top is all rotor.
        progress: Hears what fraction of the record has been searched.

    Raises:
        InputError: If the record is too short, long or sparse, or like no motion of the model.
    """
    for name in friction:
        if name not in FRICTION_NAMES:
            raise InputError(unknown_name("friction coefficient", name, FRICTION_NAMES))
    if mount not in MOUNTS:
        raise InputError(unknown_name("mount", mount, MOUNTS))
    problem = _problem(gyroscope, tuple(dict.fromkeys(friction)), measured, mount)
    _check_sampling(problem)
    problem = replace(problem, record=problem.record.thinned(_MOST_SAMPLES))
    stage = _free_motion(problem, progress)
    if isinstance(problem, RateProblem) and _fits_rates_badly(stage):
        stage = _best_mounting(stage)
    # The search may have stopped at a false minimum, which the true one leads beyond.
    *_, stage = follow(all_minima(_from_release(stage)[0]))
    released, release = _from_release(stage)
    problem = replace(released.problem, is_still=not information(released))
    solution = solve(problem, released.part, released.guesses)
    if isinstance(problem, TrackProblem) and problem.is_upside_down(solution.unknowns):
        problem = TrackProblem(gyroscope, problem.friction, problem.record.flipped(), problem.epoch)
        guesses = list(mirrored(np.array(solution.unknowns)))
        solution = solve(problem, released._replace(problem=problem).part, guesses)
    return summarize(with_profile(with_measured_spin(solution)), release, stage.chaotic)


def _from_release(stage: Stage) -> tuple[Stage, Release]:
    release = find_release(stage)
    return improve(stage._replace(start=release.time + release.uncertainty)), release


def _rate_noise(stage: Stage) -> float:
    return float(stage.noise[0] * stage.problem.record.size)


def _fits_rates_badly(stage: Stage) -> bool:
    return stage.systematic or _rate_noise(stage) > _LARGEST_GYRO_NOISE


def _best_mounting(stated: Stage) -> Stage:
    """Search again with the IMU turned by right angles, which the fit of its alignment cannot find.

    A turn about the rod is adopted if it fits better. Another axis along the rod is left to the
    user, because the rates do not show which way it points.
    """
    problem = stated.problem

    def search(roll: float, pitch: float, yaw: float) -> Stage:
        record = problem.record.from_sensor_at((roll, pitch, yaw))
        with contextlib.suppress(InputError):
            return _free_motion(replace(problem, record=record), lambda _: None)
        return stated

    def merit(stage: Stage) -> float:
        """As `information`, but from the noise in rad/s, which does not depend on the mounting."""
        signal = problem.record.values.std(axis=0).max()
        return len(stage.part) * math.log1p(signal / _rate_noise(stage))

    roll, pitch, yaw = problem.record.sensor_rpy
    best = max(stated, search(roll, pitch, yaw + _QUARTER), key=merit)
    if not _fits_rates_badly(best):
        return best
    merits = {
        axis: max(merit(search(*tilt, turn)) for turn in (0.0, _QUARTER))
        for axis, tilt in _ROLL_AND_PITCH.items()
        if tilt != (roll, pitch)
    }
    axis = max(merits, key=lambda axis: merits[axis])
    if merits[axis] > _CLEARLY_BETTER * merit(best):
        roll, pitch = map(math.degrees, _ROLL_AND_PITCH[axis])
        raise InputError(
            f"the rod seems to lie along the IMU's {axis}; if that axis points to the tip, give "
            f"--sensor-rpy {roll:g}deg {pitch:g}deg 0, and else {roll:g}deg {pitch + 180:g}deg 0"
        )
    return best


def _problem(model: Model, friction: Sequence[str], record: Record, mount: str) -> Problem[Any]:
    epoch, on_rotor = float(record.times[0]), mount == "rotor" or not model.has_frame
    if isinstance(record, Track):
        return TrackProblem(model, friction, record, epoch)
    if isinstance(record, Rates):
        return RateProblem(model, friction, record, epoch, on_rotor)
    assert isinstance(record, Measurement)
    if record.axis_only or not on_rotor:
        return AttitudeProblem(model, friction, record, epoch)
    # The search follows the rod alone, because the rotor may turn many times between two samples.
    angles = np.zeros(len(record)) if record.rotor_angles is None else record.rotor_angles
    record = replace(record, axis_only=True, rotor_angles=angles)
    return AttitudeProblem(model, friction, record, epoch, on_rotor)


def _check_sampling(problem: Problem[Any]) -> None:
    record = problem.record
    if (count := len(np.unique(record.times))) < LEAST_SAMPLES:
        raise InputError(f"a fit needs at least {LEAST_SAMPLES} different times, not {count}")
    duration = float(record.times[-1]) - float(record.times[0])
    if (interval := duration / (count - 1)) > (longest := 2.0 / problem.pendulum_rate):
        raise InputError(
            f"samples {interval:.3g} s apart cannot show the motion, which needs {longest:.2g} s "
            "or less; are the times in seconds, and real ones rather than those of slow motion?"
        )
    if duration > LONGEST_RECORD:
        raise InputError(f"a fit takes at most {LONGEST_RECORD:g} s, not {duration:g} s")
    if isinstance(record, Track) and not record.size:
        raise InputError(_STILL_TRACK)


def _free_motion(problem: Problem[Any], progress: Callable[[float], object]) -> Stage:
    """Follow the motion from each place where one may begin, and keep what explains most."""
    record, times = problem.record, np.unique(problem.record.times)
    latest, stages, merits = times[-LEAST_SAMPLES], [], []
    epoch: float | None = min(next_movement(record, times[0]) or times[0], latest)
    for attempt in range(_MOST_ATTEMPTS):
        if epoch is None or epoch > latest:
            break
        problem = replace(problem, epoch=epoch)
        resume = epoch + 0.5 * first_span(problem) * 1.3**attempt
        if (first := first_stage(problem)).noise.max() <= _HOPELESS_NOISE:
            for stage in follow(first):
                progress(min((stage.end - times[0]) / (times[-1] - times[0]), 1.0))
            stages.append(extend_back(stage))
            merits.append(information(stages[-1]))
            # A systematic error may come of a hand at the start, so try from the middle too.
            resume = max(resume, 0.5 * (epoch + stage.end) if stage.systematic else stage.end)
            best = stages[int(np.argmax(merits))]
            if stage.chaotic or times[-1] - resume < 0.4 * (best.end - best.start):
                break
        epoch = next_movement(record, resume)
    if not stages:
        raise InputError(
            "no motion of this gyroscope comes near the measurements; check their units and axes, "
            "and the gyroscope's masses and sizes"
        )
    if isinstance(record, Track) and not max(merits):
        raise InputError(_STILL_TRACK)
    # Of motions that are about as good, the first is the one that follows the release.
    return stages[int(np.argmax(_CLEARLY_BETTER * np.array(merits) >= max(merits)))]
