"""Following a motion for as long as the model can, by continuation in the length of the record.

Over a short time the residuals have few minima, and a scan of guesses finds them. The time is then
lengthened in stages, each of which starts from the minima that survived the one before.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gyro_dynamics.fitting.least_squares import Minimum
from gyro_dynamics.fitting.measurement import Record
from gyro_dynamics.fitting.noise import (
    OUTLIER_SIGMAS,
    SYSTEMATIC,
    correlation_length,
    is_inlier,
    leading_inliers,
)
from gyro_dynamics.fitting.problem import ATTITUDE, RATE, ROTOR_ANGLE, SPIN, TURN_RATE, Problem
from gyro_dynamics.kernels import layout
from gyrokin_core.arrays import Floats

LEAST_SAMPLES = 12
STAGE_SAMPLES = 400

_SCANNED_SAMPLES = 60
_GROWTH, _LEAST_GROWTH = 1.6, 1.1
_FEW_SURVIVORS, _MANY_SURVIVORS = 4, 10
_CHAOS = 20.0
"""A motion that magnifies a change of its start this much more than a regular one is chaotic."""
_FINE_NOISE, _SMALL_NOISE, _USUAL_NOISE, _FIRST_NOISE = 2e-4, 0.003, 0.01, 0.03
"""Standard deviations of the residuals, which are in about radians."""
_TOLERABLE_ERROR = 0.1
_TURN_RATES = (-1.2, -0.75, -0.45, -0.2, 0.0, 0.2, 0.45, 0.75, 1.2)
"""Over the pendulum's rate."""


class Stage(NamedTuple):
    """A fit of the record from `start` to `end`, in seconds."""

    problem: Problem[Any]
    start: float
    end: float
    guesses: list[Floats]
    """The best first."""
    noise: Floats
    """About the best, for each column of the residuals."""
    systematic: bool = False
    """Whether the residuals are more than noise."""
    chaotic: bool = False
    """Whether the motion depends so sharply on its start that derivatives cannot be trusted."""
    thorough: bool = False
    """Whether every rival is kept. Until then, a floor under the noise widens the basins."""

    @property
    def part(self) -> Record:
        record: Record = self.problem.record
        return record[(self.start <= record.times) & (record.times <= self.end)]


def first_span(problem: Problem[Any]) -> float:
    """The seconds that the first stage covers, which hold more samples than there are unknowns."""
    times, count = np.unique(problem.record.times), LEAST_SAMPLES + len(problem.sensor_priors())
    return max(problem.first_span, float(times[times >= problem.epoch][:count][-1] - problem.epoch))


def first_stage(problem: Problem[Any]) -> Stage:
    """The best few fits of the moments after the problem's epoch."""
    stage = _scan(problem, problem.epoch + first_span(problem), np.array([_FIRST_NOISE]))
    return stage._replace(guesses=stage.guesses[:_FEW_SURVIVORS], thorough=False)


def follow(stage: Stage) -> Iterator[Stage]:
    """This fit and ever longer ones, until the record ends or the model is lost."""
    growth, last = _GROWTH, stage.problem.record.times[-1]
    yield stage
    while stage.end < last:
        end = min(stage.start + growth * (stage.end - stage.start), last)
        longer = improve(stage._replace(end=end))
        followed = _followed_until(longer, stage.noise)
        noisier = longer.noise.max() > max(1.3 * stage.noise.max(), _SMALL_NOISE)
        is_lost = noisier and longer.systematic and longer.noise.max() > _USUAL_NOISE
        if (noisier or longer.chaotic or followed <= stage.end) and growth > _LEAST_GROWTH:
            growth = math.sqrt(growth)  # The stride may have led into a false minimum.
        elif longer.chaotic or is_lost:
            yield stage._replace(chaotic=longer.chaotic)
            return
        elif followed > stage.end:
            stage, growth = longer._replace(end=followed), min(growth**2, _GROWTH)
            yield stage
        elif (resumed := _resumed(stage)) > stage.end:
            stage = improve(stage._replace(end=resumed))
            yield stage
        else:
            return


def all_minima(known: Stage) -> Stage:
    """Search a stretch of free motion again, now that its noise is known, and keep every rival."""
    known = known._replace(thorough=True)
    problem, span = known.problem, first_span(known.problem)
    stage = _scan(problem, min(problem.epoch + span, known.end), known.noise)
    span *= 2.0  # A longer scan shows a slow precession better.
    longer = _scan(problem, min(problem.epoch + span, known.end), known.noise)
    guesses = stage.guesses + longer.guesses
    if problem.hides_turn:
        guesses += _other_turns(problem, known.guesses[0])
    while True:
        start, end = max(problem.epoch - span, known.start), min(problem.epoch + span, known.end)
        stage = improve(known._replace(start=start, end=end, guesses=known.guesses + guesses))
        if (start, end) == (known.start, known.end):
            return stage
        guesses, span = stage.guesses, span * _GROWTH


def improve(stage: Stage, steps: int = 12) -> Stage:
    """Refine each guess, and keep those that are still plausible."""
    problem, part = stage.problem, stage.part.thinned(STAGE_SAMPLES)
    weights = np.maximum(stage.noise, _FINE_NOISE if stage.thorough else _SMALL_NOISE)
    minima = [problem.refine(guess, part, weights, steps) for guess in stage.guesses]
    minima.sort(key=lambda minimum: minimum.cost)
    residuals = problem.residuals(minima[0].unknowns, part)
    noise = problem.robust_sigma(residuals)
    correlated = correlation_length(residuals[is_inlier(residuals, OUTLIER_SIGMAS * noise)])
    survivors = _survivors(problem, minima, max(minima[0].cost / residuals.size, 0.1))
    return stage._replace(
        guesses=survivors[: _MANY_SURVIVORS if stage.thorough else _FEW_SURVIVORS],
        noise=noise,
        systematic=correlated > SYSTEMATIC and noise.max() > _FINE_NOISE,
        chaotic=_is_chaotic(problem, survivors[0], part),
    )


def _scan(problem: Problem[Any], end: float, noise: Floats) -> Stage:
    """Refine the problem's first guesses. Friction hardly shows yet, and is slow to simulate."""
    stage = Stage(replace(problem, friction=()), problem.epoch, end, [], noise, thorough=True)
    guesses = stage.problem.guesses(stage.part.thinned(_SCANNED_SAMPLES))
    stage = improve(stage._replace(guesses=guesses), steps=15)
    return stage._replace(problem=problem)


def _other_turns(problem: Problem[Any], unknowns: Floats) -> list[Floats]:
    """Nearly the same motion of the rod, with the frame at other angles and rates about it.

    Only the frame's slight asymmetry shows its turn, which therefore has many shallow minima.
    """
    body, guesses = problem.model.body, []
    for angle in (0.0, 0.5 * math.pi):
        turn = Rotation.from_rotvec([0.0, 0.0, angle])
        for rate in problem.pendulum_rate * np.array(_TURN_RATES):
            guesses.append(guess := unknowns.copy())
            guess[ATTITUDE] = (Rotation.from_rotvec(unknowns[ATTITUDE]) * turn).as_rotvec()
            guess[RATE] = turn.inv().apply(unknowns[RATE])
            guess[TURN_RATE], guess[ROTOR_ANGLE] = rate, unknowns[ROTOR_ANGLE] - angle
            if not problem.measures_spin:
                guess[SPIN] += (unknowns[TURN_RATE] - rate) * body.iz / body.rotor
    return guesses


def _is_chaotic(problem: Problem[Any], unknowns: Floats, part: Record) -> bool:
    """A regular motion magnifies a change of its first attitude only in proportion to the time."""
    nudges = np.zeros((4, len(unknowns)))
    nudges[1:, ATTITUDE] = 1e-7 * np.eye(3)
    attitudes = problem.motions(unknowns + nudges, part.times)[..., layout.ATTITUDE]
    magnification = 2e7 * np.abs(attitudes[1:] - attitudes[0]).max()
    return bool(magnification > _CHAOS * (1.0 + problem.pendulum_rate * part.elapsed[-1]))


def _followed_until(stage: Stage, noise: Floats) -> float:
    """The time up to which the stage's best guess meets most samples."""
    part = stage.part
    limit = np.maximum(OUTLIER_SIGMAS * noise, _TOLERABLE_ERROR)
    residuals = stage.problem.residuals(stage.guesses[0], part)
    count = leading_inliers(is_inlier(residuals, limit))
    return stage.end if count == len(part) else float(part.times[max(count - 1, 0)])


def _resumed(stage: Stage) -> float:
    """Where the model meets the record again after a stretch of bad samples, if it does."""
    end = min(2.0 * stage.end - stage.start, stage.problem.record.times[-1])
    return _followed_until(stage._replace(end=end), stage.noise)


def _survivors(problem: Problem[Any], ranked: Sequence[Minimum], variance: float) -> list[Floats]:
    """Those that fit nearly as well as the best, and are not in the same basin as a better one."""

    def alike(better: Minimum, other: Minimum) -> bool:
        offset = other.unknowns - better.unknowns
        same_spin = abs(offset[SPIN]) < 0.005 * abs(better.unknowns[SPIN])
        as_good = other.cost - better.cost < 0.5 * variance
        is_close = np.sum((better.jacobian @ offset[problem.free]) ** 2) < 10.0 * variance
        return bool((same_spin and as_good) or is_close)

    kept: list[Minimum] = []
    for minimum in ranked:
        plausible = minimum.cost <= 1.1 * ranked[0].cost + 30.0 * variance
        if plausible and not any(alike(better, minimum) for better in kept):
            kept.append(minimum)
    return [minimum.unknowns for minimum in kept]
