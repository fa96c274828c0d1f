"""Finding the best fit without a first guess.

Over a short time the misfit has few minima, and a scan of spins finds them. The time is then
lengthened in stages, each of which starts from the guesses that survived the one before.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gyro_dynamics.fitting.descent import Guess
from gyro_dynamics.fitting.estimates import SYSTEMATIC, Fit, correlation_length, summarize
from gyro_dynamics.fitting.measurement import Measurement, to_rotation
from gyro_dynamics.fitting.problem import ATTITUDE, RATE, SPIN, Problem
from gyro_dynamics.model import Friction, Gyroscope
from gyro_dynamics.quantities import quantities
from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError, unknown_name

FRICTION_NAMES = tuple(quantities(Friction))
LEAST_SAMPLES = 12
LONGEST_RECORD = 600.0

_GROWTH, _LEAST_GROWTH = 1.6, 1.07
_STAGE_SAMPLES, _LAST_STAGE_SAMPLES = 400, 20_000
_SURVIVORS = 5
_CHAOS = 20.0
_SPINS = (0.0, 0.25, 0.5, 1.0, 1.5, 2.2, 3.3, 5.0, 8.0)
"""Over the typical spin."""
_LEAST_NOISE, _USUAL_NOISE, _TOLERABLE_NOISE, _HOPELESS_NOISE = 1e-8, 0.01, 0.05, 0.3


class _Stage(NamedTuple):
    span: float
    """How many of the measured seconds it covers."""
    guesses: list[Floats]
    """The best first."""
    noise: Floats
    """About the best, for each column of the residuals."""
    systematic: bool = False
    """Whether the residuals are more than noise."""
    chaotic: bool = False
    """Whether the motion depends so sharply on its start that derivatives cannot be trusted."""


def fit(
    gyroscope: Gyroscope,
    measured: Measurement,
    *,
    friction: Sequence[str] = FRICTION_NAMES,
    progress: Callable[[float], object] = lambda _: None,
) -> Fit:
    """Estimate the starting state and the named friction coefficients. The rest is `gyroscope`'s.

    `progress` hears what fraction of the measurement has been fitted.
    """
    for name in friction:
        if name not in FRICTION_NAMES:
            raise InputError(unknown_name("friction coefficient", name, FRICTION_NAMES))
    problem = Problem(gyroscope, tuple(dict.fromkeys(friction)), measured.quaternions_wxyz[0])
    _check_sampling(problem, measured)
    for stage in _stages(problem, measured):
        progress(min(stage.span / measured.elapsed[-1], 1.0))
    used = _beginning(measured, stage.span, _LAST_STAGE_SAMPLES)
    finalists = [problem.refine(guess, used, stage.noise, steps=40) for guess in stage.guesses]
    return summarize(problem, sorted(finalists, key=lambda guess: guess.cost), used, measured)


def _check_sampling(problem: Problem, measured: Measurement) -> None:
    if (count := len(np.unique(measured.times))) < LEAST_SAMPLES:
        raise InputError(f"a fit needs at least {LEAST_SAMPLES} different times, not {count}")
    duration = float(measured.times[-1]) - float(measured.times[0])
    if (interval := duration / (count - 1)) > (longest := 2.0 / problem.pendulum_rate):
        raise InputError(
            f"samples {interval:.3g} s apart cannot show the motion, which needs {longest:.2g} s "
            "or less; are the times in seconds?"
        )
    if duration > LONGEST_RECORD:
        raise InputError(f"a fit takes at most {LONGEST_RECORD:g} s, not {duration:g} s")


def _stages(problem: Problem, measured: Measurement) -> Iterator[_Stage]:
    """Fits of ever longer beginnings, until the end or until the model loses the motion."""
    stage, growth = _first_stage(problem, measured), _GROWTH
    lost = min(max(4.0 * stage.noise.max(), _TOLERABLE_NOISE), _HOPELESS_NOISE)
    yield stage
    while stage.span < measured.elapsed[-1]:
        guesses = stage.guesses
        if measured.axis_only and growth == _GROWTH and stage.span * problem.pendulum_rate < 25.0:
            guesses = [*guesses, *_hidden_turns(problem, guesses[0])]
        longer = _improve(problem, measured, _Stage(stage.span * growth, guesses, stage.noise))
        noise = longer.noise.max()
        worse = noise > 1.2 * stage.noise.max() or longer.chaotic
        if worse and growth > _LEAST_GROWTH:
            growth = math.sqrt(growth)  # The stride may have led into a false minimum.
        elif (
            longer.chaotic or noise > lost or (worse and longer.systematic and noise > _USUAL_NOISE)
        ):
            return
        else:
            stage, growth = longer, min(growth**2, _GROWTH)
            yield stage


def _first_stage(problem: Problem, measured: Measurement) -> _Stage:
    span = max(3.0 / problem.pendulum_rate, np.unique(measured.elapsed)[LEAST_SAMPLES - 1])
    rate = _rough_rate(problem, measured)
    spins = sorted({sign * spin * problem.typical_spin for spin in _SPINS for sign in (-1, 1)})
    guesses = [problem.unknowns(0.0, rate, spin, 0.01) for spin in spins]
    noise = np.full(2 if measured.axis_only else 3, _USUAL_NOISE)
    stage = _improve(problem, measured, _Stage(span, guesses, noise))
    if stage.noise.max() > _HOPELESS_NOISE:
        raise InputError(
            f"no motion of this gyroscope comes within {stage.noise.max():.2g} rad of the first "
            "measurements; check their units and axes, and that they begin after the release"
        )
    return stage


def _beginning(measured: Measurement, span: float, most_samples: int) -> Measurement:
    count = int(np.searchsorted(measured.elapsed, span, side="right"))
    return measured[: count : math.ceil(count / most_samples)]


def _rough_rate(problem: Problem, measured: Measurement) -> Floats:
    """The frame's angular velocity at the start, by differences of attitudes."""
    elapsed, quaternions = measured.elapsed, measured.quaternions_wxyz
    later = min(int(np.searchsorted(elapsed, 0.2 / problem.pendulum_rate)), len(elapsed) - 1)
    if measured.axis_only:
        turn = np.append(measured[:1].residuals(quaternions[[later]]), 0.0)
    else:
        attitudes = to_rotation(quaternions[: later + 1])
        turn = (attitudes[:-1].inv() * attitudes[1:]).as_rotvec().sum(axis=0)
    rate: Floats = turn / elapsed[later]
    return rate


def _hidden_turns(problem: Problem, unknowns: Floats) -> Iterator[Floats]:
    """Nearly the same motion of the axis, with the frame at other angles and rates about it."""
    body = problem.gyroscope(unknowns).body
    rates = problem.pendulum_rate * np.array([-1.2, -0.6, -0.2, 0.2, 0.6, 1.2])
    for angle, rate in itertools.product(np.pi * np.array([-1, 0, 1]) / 3, rates):
        turn, guess = Rotation.from_euler("z", angle), unknowns.copy()
        guess[ATTITUDE] = turn.as_rotvec()
        guess[RATE] = (turn.inv() * Rotation.from_rotvec(unknowns[ATTITUDE])).apply(unknowns[RATE])
        guess[RATE][2] = rate
        guess[SPIN] += (unknowns[RATE][2] - rate) * body.iz / body.rotor
        yield guess


def _improve(problem: Problem, measured: Measurement, start: _Stage) -> _Stage:
    """Refine each guess, and keep those that are still plausible."""
    used = _beginning(measured, start.span, _STAGE_SAMPLES)
    refined = [problem.refine(guess, used, start.noise, steps=12) for guess in start.guesses]
    refined.sort(key=lambda guess: guess.cost)
    residuals = problem.residuals(refined[0].unknowns, used)
    squares = residuals**2
    squares[:, :2] = squares[:, :2].mean()  # One noise for the lean, whichever way it is.
    freedom = squares.size - len(refined[0].unknowns)
    noise = np.sqrt(squares.mean(axis=0) * squares.size / freedom) + _LEAST_NOISE
    guesses = _survivors(refined, refined[0].cost / freedom)
    # A regular motion magnifies a change of the starting attitude in proportion to the time.
    magnification = (
        np.abs(refined[0].jacobian[: residuals.size, ATTITUDE]).max() * start.noise.min()
    )
    chaotic = magnification > _CHAOS * (1.0 + problem.pendulum_rate * start.span)
    return _Stage(start.span, guesses, noise, correlation_length(residuals) > SYSTEMATIC, chaotic)


def _survivors(ranked: Sequence[Guess], variance: float) -> list[Floats]:
    """Those that fit nearly as well as the best, and are not in the same minimum as a better."""
    kept: list[Guess] = []
    for guess in ranked:
        plausible = guess.cost <= 1.1 * ranked[0].cost + 30.0 * variance
        offsets = (better.jacobian @ (guess.unknowns - better.unknowns) for better in kept)
        if plausible and all(offset @ offset > 10.0 * variance for offset in offsets):
            kept.append(guess)
    return [guess.unknowns for guess in kept[:_SURVIVORS]]
