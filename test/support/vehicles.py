"""Seeded simulations of a consumer MEMS sensor on cars, decks and turntables, as `Trial`s."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from support.trials import Trial, wxyz

GRAVITY = np.array([0.0, 0.0, 9.81])


class Mems(NamedTuple):
    """Standard deviations of a sensor's errors, and the field that it lives in."""

    gyro_density: float = np.radians(0.01)  # rad/s/sqrt(Hz)
    gyro_bias: float = np.radians(0.5)
    gyro_wander: float = np.radians(15.0 / 3600)  # with a correlation time of 100 s
    gyro_scale: float = 0.003  # on each element of the 3x3
    accel_density: float = 0.002  # m/s^2/sqrt(Hz)
    accel_bias: float = 0.03
    accel_scale: float = 0.002
    mag_noise: float = 0.4  # microtesla a sample
    hard_iron: float = 0.3
    field: tuple = (0.0, 20.0, -43.0)
    rate: float = 100.0


TYPICAL = Mems()
PERFECT = Mems(*[0.0] * 9)


def sense(attitude, acceleration, rng, mems=TYPICAL, scored_from=0.0):
    """What the sensor reads, given N Rotations and its (N, 3) acceleration in the world."""
    count, root_rate = len(attitude), np.sqrt(mems.rate)

    def noise(sigma, shape=(count, 3)):
        return rng.normal(0.0, sigma, shape)

    turns = (attitude[:-1].inv() * attitude[1:]).as_rotvec()
    gyr = np.vstack([turns[:1], turns]) * mems.rate @ (np.eye(3) + noise(mems.gyro_scale, (3, 3)))
    keep = np.exp(-1.0 / (100.0 * mems.rate))
    gyr += lfilter([np.sqrt(1 - keep**2)], [1, -keep], noise(mems.gyro_wander), axis=0)
    gyr += noise(mems.gyro_bias, 3) + noise(mems.gyro_density * root_rate)
    acc = attitude.inv().apply(acceleration + GRAVITY)
    acc = acc @ (np.eye(3) + noise(mems.accel_scale, (3, 3)))
    acc += noise(mems.accel_bias, 3) + noise(mems.accel_density * root_rate)
    mag = attitude.inv().apply(mems.field) + noise(mems.hard_iron, 3) + noise(mems.mag_noise)
    scored = np.arange(count) >= scored_from * mems.rate
    return Trial(gyr, acc, np.ascontiguousarray(mag), wxyz(attitude), scored, mems.rate)


def still(seed, seconds, mems=TYPICAL, attitude=None):
    """At rest, level and facing east unless a Rotation is given."""
    rotations = Rotation.from_rotvec(np.zeros((len(_times(seconds, mems)), 3)))
    if attitude is not None:
        rotations = attitude * rotations
    return sense(rotations, np.zeros(3), np.random.default_rng(seed), mems)


def car(seed, mems=TYPICAL, seconds=600.0, top_speed=25.0):
    """After 20 s parked: speeding up, cruising, cornering, braking and stopping, over hills."""
    rng = np.random.default_rng(seed)
    speeds, curvatures = [np.zeros(round(20 * mems.rate))], [np.zeros(round(20 * mems.rate))]
    while sum(map(len, speeds)) < seconds * mems.rate:
        start = speeds[-1][-1]
        target = 0.0 if start and rng.random() < 0.2 else rng.uniform(0.2, 1.0) * top_speed
        ramp = np.linspace(
            start, target, 2 + int(abs(target - start) / rng.uniform(1, 3) * mems.rate)
        )
        straight, bend = (round(rng.uniform(3, 12) * mems.rate) for _ in range(2))
        sideways = rng.choice([-1, 1]) * rng.uniform(0.5, 3.0)
        tightest = 3.0 / top_speed
        curvature = np.clip(sideways / max(target, 0.01) ** 2, -tightest, tightest)
        speeds += [ramp, np.full(straight + bend + round(2 * mems.rate), target)]
        curvatures += [np.zeros(len(ramp) + straight), np.full(bend, curvature)]
        curvatures += [np.zeros(round(2 * mems.rate))]
    speed, curvature = (
        np.concatenate(p)[: round(seconds * mems.rate)] for p in (speeds, curvatures)
    )
    return _drive(speed, speed * curvature, rng, mems, hills=0.03)


def steady_turn(seed, mems=TYPICAL, seconds=300.0, speed=10.0, radius=50.0):
    """After 20 s parked, drives off and goes round one circle for good."""
    times = _times(seconds, mems)
    speeds = speed * np.clip((times - 20.0) / 8.0, 0.0, 1.0)
    yaw_rate = speeds / radius * (times > 35.0)
    return _drive(speeds, yaw_rate, np.random.default_rng(seed), mems, hills=0.0)


def deck(seed, mems=TYPICAL, seconds=300.0, lever=(0.0, 0.0, 0.0), heave=0.0):
    """Rolls and pitches from the first sample, with the sensor `lever` metres from the centre.

    The first minute does not count.
    """
    rng = np.random.default_rng(seed)
    times = _times(seconds, mems)

    def swell(amplitude):
        periods, phases = rng.uniform(6.0, 8.0, (2, 1)), rng.uniform(0.0, 2 * np.pi, (2, 1))
        return amplitude * np.array([0.75, 0.25]) @ np.sin(2 * np.pi * times / periods + phases)

    angles = np.column_stack([rng.uniform(-180, 180) + swell(1.0), swell(3.0), swell(6.0)])
    attitude = Rotation.from_euler("ZYX", angles, degrees=True)
    position = attitude.apply(lever) + np.outer(swell(heave), (0.3, 0.3, 1.0))
    return sense(attitude, _slope(_slope(position, mems), mems), rng, mems, scored_from=60.0)


def turntable(seed, degrees_per_second, mems=TYPICAL, seconds=140.0, rest=20.0):
    """At rest, and then turning steadily about the vertical."""
    yaw = np.radians(degrees_per_second) * np.maximum(_times(seconds, mems) - rest, 0.0)
    attitude = Rotation.from_rotvec(np.outer(yaw, (0, 0, 1)))
    return sense(attitude, np.zeros(3), np.random.default_rng(seed), mems, scored_from=rest)


def precessing(seed, mems=TYPICAL, seconds=120.0, precession=1.5, spin=0.0):
    """Never at rest: leans, nods and circles the vertical, at rates in rad/s."""
    times = _times(seconds, mems)
    angles = np.column_stack([precession * times, 1.0 + 0.1 * np.sin(3.0 * times), spin * times])
    attitude = Rotation.from_euler("ZXZ", angles)
    acceleration = _slope(_slope(attitude.apply((0.0, 0.0, 0.05)), mems), mems)
    return sense(attitude, acceleration, np.random.default_rng(seed), mems, scored_from=20.0)


def waved(seed, mems=TYPICAL, seconds=120.0, speed=1.0):
    """Still for ten seconds, and then turned every way."""
    times = np.maximum(_times(seconds, mems)[:, None] - 10.0, 0.0)
    attitude = Rotation.from_euler("ZYX", 1.5 - 1.5 * np.cos(speed * times * (0.5, 0.71, 0.93)))
    return sense(attitude, np.zeros(3), np.random.default_rng(seed), mems)


def passing_magnet(seed, mems=TYPICAL, motion=waved):
    """Two minutes of a motion, with a magnet nearby from 60 s to 75 s."""
    trial, near = (
        motion(seed, mems=mems, seconds=120.0),
        slice(*(round(t * mems.rate) for t in (60, 75))),
    )
    to_sensor = Rotation.from_quat(np.roll(trial.quat_ref[near], -1, axis=1)).inv()
    trial.mag[near] += to_sensor.apply((30.0, 0.0, 10.0))
    return trial


def _drive(speed, yaw_rate, rng, mems, hills):
    """A sprung body that leans with its acceleration, and shakes with its speed."""
    speed, yaw_rate = (gaussian_filter1d(part, 0.5 * mems.rate) for part in (speed, yaw_rate))
    yaw = rng.uniform(-np.pi, np.pi) + np.cumsum(yaw_rate) / mems.rate
    distance = np.cumsum(speed) / mems.rate
    grade = hills * np.sin(distance / 90.0) * np.cos(distance / 370.0)
    road = Rotation.from_euler("ZY", np.column_stack([yaw, grade]))
    acceleration = _slope(road.apply((1.0, 0.0, 0.0)) * speed[:, None], mems)
    shake = rng.normal(size=(len(speed), 3)) * np.sqrt(np.abs(speed[:, None]) / 10.0)
    lean = np.column_stack([0.008 * speed * yaw_rate, -0.005 * _slope(speed, mems), 0.0 * speed])
    lean += (0.004, 0.004, 0.0) * gaussian_filter1d(shake, 0.1 * mems.rate, axis=0)
    attitude = road * Rotation.from_rotvec(lean)
    return sense(attitude, acceleration + 0.15 * shake, rng, mems, scored_from=20.0)


def _times(seconds, mems):
    return np.arange(round(seconds * mems.rate)) / mems.rate


def _slope(values, mems):
    return np.gradient(values, 1.0 / mems.rate, axis=0, edge_order=2)


def under_way(seed, seconds, speed, yaw_rate, mems=TYPICAL, roll=lambda times: 0.0 * times):
    """Driving on level ground from the first sample. The motion is given as functions of time."""
    times = _times(seconds, mems)
    speeds, yaw = speed(times) + 0.0 * times, np.cumsum(yaw_rate(times) + 0.0 * times) / mems.rate
    heading = Rotation.from_rotvec(np.outer(yaw, (0, 0, 1)))
    acceleration = _slope(heading.apply((1.0, 0.0, 0.0)) * speeds[:, None], mems)
    attitude = heading * Rotation.from_rotvec(np.outer(roll(times), (1, 0, 0)))
    trial = sense(attitude, acceleration, np.random.default_rng(seed), mems)
    return trial._replace(velocity=np.outer(speeds, (1.0, 0.0, 0.0)))


def ramp(times, start, end):
    """Smoothly from 0 at `start` to 1 at `end`."""
    return 0.5 - 0.5 * np.cos(np.pi * np.clip((times - start) / (end - start), 0.0, 1.0))


def hard_starts(seed):
    """Motions that an IMU alone cannot tell from a tilt or a bias, by name."""
    bank = np.radians(20.0)
    return {
        "arc": under_way(
            seed,
            60,
            lambda t: 0.5 - 0.5 * ramp(t, 19, 21),
            lambda t: 0.1745 * (1 - ramp(t, 19, 21)),
        ),
        "accelerating": under_way(seed, 40, lambda t: 3.0 * np.minimum(t, 8.0), lambda t: 0.0),
        "banked turn": under_way(
            seed,
            60,
            lambda t: 30.0,
            lambda t: 9.81 * np.tan(bank * ramp(t, 15, 18)) / 30.0,
            roll=lambda t: -bank * ramp(t, 15, 18),
        ),
        "circling": under_way(seed, 120, lambda t: 8.0, lambda t: 0.25),
    }


def weaving(seed, speed=8.0, rate=0.2, mems=TYPICAL, seconds=60.0):
    """Under way from the first sample, with a speed and a yaw rate that both swing by half.

    The first ten seconds do not count.
    """
    trial = under_way(
        seed,
        seconds,
        lambda t: speed * (1.0 + 0.5 * np.sin(0.3 * t)),
        lambda t: rate * (1.0 + 0.5 * np.sin(0.11 * t)),
        mems,
    )
    return trial._replace(movement=_times(seconds, mems) >= 10.0)
