"""Finding the best fit without a first guess."""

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
_MOST_SAMPLES = 20_000
_MOST_ATTEMPTS = 12
_HOPELESS_NOISE = 0.3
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
    # The search may have stopped at a false minimum, which the true one leads beyond.
    *_, stage = follow(all_minima(_from_release(stage)[0]))
    released, release = _from_release(stage)
    problem = replace(released.problem, is_still=not information(released))
    solution = solve(problem, released.part, released.guesses)
    if isinstance(problem, TrackProblem) and problem.is_upside_down(solution.unknowns):
        problem = replace(problem, record=problem.record.flipped())
        guesses = list(mirrored(np.array(solution.unknowns)))
        solution = solve(problem, released._replace(problem=problem).part, guesses)
    return summarize(with_profile(with_measured_spin(solution)), release, stage.chaotic)


def _from_release(stage: Stage) -> tuple[Stage, Release]:
    release = find_release(stage)
    return improve(stage._replace(start=release.time + release.uncertainty)), release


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
