"""The backward pass that lets each estimate use later samples too.

It is the modified Bryson-Frazier smoother, which retraces the filter's steps and inverts nothing.
A knot is what one track did in one correction. Going back through them, the adjoint a changes by

    a += H' w (innovation - spread . a)     for each observation, the last first
    a += G' a                               for the transition, F = I + G

and the smoothed error of the states at a knot is their correction plus P a. Between two knots, the
attitude follows the gyro, and what that misses is spread evenly over the time.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gyrokin_core import rotations
from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit, jit_lean, jit_part
from gyrokin_core.lanes import load, multiply_add
from gyrokin_core.lanes import store as store_lanes
from gyrokin_core.records import quaternion, store, vector
from gyrokin_core.rotations import IDENTITY, Quaternion, conjugate, multiply
from gyrokin_core.vectors import ZERO, add, cross, scale, subtract
from imu_fusion.kernels import odometry, report
from imu_fusion.kernels.algebra import dot_rows
from imu_fusion.kernels.estimator import MAX_STEP, record, step
from imu_fusion.kernels.state import (
    ATTITUDE,
    FIELD,
    GYRO_BIAS,
    INERTIAL_SIZE,
    MOST_OBSERVATIONS,
    MOVING_SIZE,
    SIZE,
    State,
    Track,
)
from imu_fusion.kernels.strapdown import turn_by

INERTIAL, AIDED, WHEELED = range(3)
TRACKS = 3

# The rows of a knot, each of SIZE numbers.
_FACTS, _ESTIMATE, _CORRECTION, _KEPT, _COVARIANCE = range(5)
_WANTED = (
    ATTITUDE,
    ATTITUDE + 1,
    ATTITUDE + 2,
    GYRO_BIAS,
    GYRO_BIAS + 1,
    GYRO_BIAS + 2,
    FIELD,
    FIELD + 1,
)
_TRANSITION = _COVARIANCE + len(_WANTED)
_JACOBIANS = _TRANSITION + MOVING_SIZE
_SPREADS = _JACOBIANS + MOST_OBSERVATIONS
KNOT_ROWS = _SPREADS + MOST_OBSERVATIONS
# The places in its row of facts.
SAMPLE, _RUNNING, _USED, _COUNT, _ATTITUDE, _NORTH, _WEIGHTS = 0, 1, 2, 3, 4, 8, 12
_INNOVATIONS = _WEIGHTS + MOST_OBSERVATIONS

# The columns of a smoothed knot: its sample, the attitude, and the gyro's bias.
_SMOOTHED_ATTITUDE, SMOOTHED_BIAS, SMOOTHED_WIDTH = 1, 5, 8


@jit_lean
def filter_with_knots(
    cell: Sequence[State],
    knots: Floats,
    count: int,
    first_sample: int,
    dt: Floats,
    gyr: Floats,
    acc: Floats,
    mag: Floats,
    velocity: Floats,
    attitudes: Floats,
    covariances: Floats,
    gyro_biases: Floats,
    rates: Floats,
    statuses: NDArray[np.uint8],
) -> int:
    """Like `update_many`, and add to the `count` (TRACKS, N, KNOT_ROWS, SIZE) knots."""
    state = cell[0]
    state.inertial.journal.wanted = state.aided.journal.wanted = state.wheeled.journal.wanted = True
    for row in range(len(dt)):
        corrections, was_levelling = state.corrections, state.motion.levelling
        step(
            state,
            dt[row],
            vector(gyr[row]),
            vector(acc[row]),
            vector(mag[row]),
            vector(velocity[row]),
        )
        record(state, row, attitudes, covariances, gyro_biases, rates, statuses)
        if state.corrections != corrections and not (was_levelling and state.motion.levelling):
            _tie(knots[INERTIAL, count], state.inertial, True, True)
            _tie(knots[AIDED, count], state.aided, state.compass.active, report.uses_field(state))
            wheels = state.odometry
            _tie(knots[WHEELED, count], state.wheeled, wheels.active, odometry.is_used(wheels))
            knots[INERTIAL, count, _FACTS, SAMPLE] = first_sample + row
            count += 1
    return count


@jit_part(inline=False)
def _tie(knot: Floats, track: Track, running: bool, used: bool) -> None:
    facts, journal = knot[_FACTS], track.journal
    facts[_RUNNING], facts[_USED], facts[_COUNT] = running, used, journal.count
    if not running:
        return
    store(facts[_ATTITUDE:], quaternion(track.attitude))
    store(facts[_NORTH:], quaternion(track.north))
    store_lanes(knot[_ESTIMATE], load(track.estimate, SIZE))
    store_lanes(knot[_CORRECTION], load(track.correction, SIZE))
    for index in range(SIZE):
        knot[_KEPT, index], journal.forgotten[index] = 1.0 - journal.forgotten[index], 0.0
    for row in range(len(_WANTED)):
        store_lanes(knot[_COVARIANCE + row], load(track.covariance[_WANTED[row]], SIZE))
    for row in range(MOVING_SIZE):
        store_lanes(knot[_TRANSITION + row], load(journal.transition[row], SIZE))
    for entry in range(journal.count):
        facts[_WEIGHTS + entry] = journal.weights[entry]
        facts[_INNOVATIONS + entry] = journal.innovations[entry]
        store_lanes(knot[_JACOBIANS + entry], load(journal.jacobians[entry], SIZE))
        store_lanes(knot[_SPREADS + entry], load(journal.spreads[entry], SIZE))
    journal.count = 0


@jit
def smooth_knots(knots: Floats, count: int) -> Floats:
    """(count, SMOOTHED_WIDTH). Before a field is in use, the heading keeps to where it then was."""
    smoothed, adjoints = np.empty((count, SMOOTHED_WIDTH)), np.zeros((TRACKS, SIZE))
    errors, offset = np.empty((TRACKS, len(_WANTED))), IDENTITY
    for number in range(count - 1, -1, -1):
        for track in range(TRACKS):
            _retrace(knots[track, number], adjoints[track], errors[track])
        own, aided, wheeled = knots[INERTIAL, number], knots[AIDED, number], knots[WHEELED, number]
        attitude, steering = _corrected(own, errors[INERTIAL]), INERTIAL
        attitude = multiply(quaternion(own[_FACTS, _NORTH:]), attitude)
        if aided[_FACTS, _USED]:
            east, north = (
                aided[_ESTIMATE, FIELD] + errors[AIDED, 6],
                aided[_ESTIMATE, FIELD + 1] + errors[AIDED, 7],
            )
            to_north = turn_by((0.0, 0.0, math.atan2(east, north)))
            headed = report.with_heading(
                attitude, multiply(to_north, _corrected(aided, errors[AIDED]))
            )
            offset, steering = multiply(headed, conjugate(attitude)), AIDED
        attitude = multiply(offset, attitude)
        if wheeled[_FACTS, _USED]:
            attitude = report.with_heading(_corrected(wheeled, errors[WHEELED]), attitude)
        bias = vector(knots[steering, number, _ESTIMATE, GYRO_BIAS:])
        smoothed[number, SAMPLE] = own[_FACTS, SAMPLE]
        store(smoothed[number, _SMOOTHED_ATTITUDE:], attitude)
        store(smoothed[number, SMOOTHED_BIAS:], add(bias, vector(errors[steering, 3:])))
    return smoothed


@jit_part(inline=False)
def _retrace(knot: Floats, adjoint: Floats, errors: Floats) -> None:
    """Fill in the smoothed errors of the wanted states, and take the adjoint back past the knot."""
    facts = knot[_FACTS]
    if not facts[_RUNNING]:
        for index in range(SIZE):
            adjoint[index] = 0.0
        return
    for row in range(len(_WANTED)):
        errors[row] = knot[_CORRECTION, _WANTED[row]] + dot_rows(
            knot[_COVARIANCE + row], adjoint, SIZE
        )
    _forget(knot, adjoint)
    for entry in range(int(facts[_COUNT]) - 1, -1, -1):
        left = facts[_INNOVATIONS + entry] - dot_rows(knot[_SPREADS + entry], adjoint, SIZE)
        jacobian = load(knot[_JACOBIANS + entry], SIZE)
        store_lanes(
            adjoint, multiply_add(jacobian, facts[_WEIGHTS + entry] * left, load(adjoint, SIZE))
        )
    before = load(adjoint, INERTIAL_SIZE)
    for row in range(MOVING_SIZE):
        before = multiply_add(load(knot[_TRANSITION + row], INERTIAL_SIZE), adjoint[row], before)
    store_lanes(adjoint, before)
    _forget(knot, adjoint)


@jit_part
def _forget(knot: Floats, adjoint: Floats) -> None:
    """A state that has started afresh says nothing about the past."""
    for index in range(SIZE):
        adjoint[index] *= knot[_KEPT, index]


@jit_part
def _corrected(knot: Floats, errors: Floats) -> Quaternion:
    x, y, z = vector(errors)
    turn = multiply(turn_by((0.0, 0.0, z)), turn_by((x, y, 0.0)))
    return multiply(turn, quaternion(knot[_FACTS, _ATTITUDE:]))


@jit_lean
def fill_between(
    smoothed: Floats, dt: Floats, attitudes: Floats, biases: Floats, rates: Floats
) -> None:
    """Replace the filter's estimates, from knots whose samples count from the arrays' start."""
    last = len(smoothed) - 1
    for number in range(-1, last + 1):
        left, right = smoothed[max(number, 0)], smoothed[min(number + 1, last)]
        first = int(left[SAMPLE]) + 1 if number >= 0 else 0
        end = int(right[SAMPLE]) + 1 if number < last else len(dt)
        start = quaternion(left[_SMOOTHED_ATTITUDE:])
        bias = scale(add(vector(left[SMOOTHED_BIAS:]), vector(right[SMOOTHED_BIAS:])), 0.5)
        attitude, duration, unbroken = start, 0.0, first
        for row in range(first, end):
            rate = add(vector(rates[row]), subtract(vector(biases[row]), bias))
            store(rates[row], rate)
            store(biases[row], bias)
            if not dt[row] <= MAX_STEP:
                unbroken = row
            elif row > 0:
                coning = scale(cross(vector(rates[row - 1]), rate), dt[row] / 12.0)
                attitude = multiply(attitude, turn_by(scale(add(rate, coning), dt[row])))
                duration += dt[row]
            store(attitudes[row], attitude)
        if number < last and first < end:
            miss = multiply(quaternion(right[_SMOOTHED_ATTITUDE:]), conjugate(attitude))
            is_whole = number >= 0 and dt[unbroken] <= MAX_STEP
            _spread(attitudes[unbroken:end], dt[unbroken:end], miss, duration if is_whole else 0.0)


@jit_part
def _spread(attitudes: Floats, dt: Floats, miss: Quaternion, duration: float) -> None:
    """Turn by a growing share of `miss`; without a duration, by all of it."""
    angle, part = rotations.to_rotation_vector(miss), ZERO
    for row in range(len(attitudes)):
        part = add(part, scale(angle, dt[row] / duration)) if duration > 0.0 else angle
        store(
            attitudes[row], rotations.normalize(multiply(turn_by(part), quaternion(attitudes[row])))
        )
