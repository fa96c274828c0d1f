"""Made-up experiments with a gyroscope, whose truth is known: a hand, a camera and bad frames."""

from dataclasses import asdict
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gyro_dynamics import Friction, Gyroscope, precessing_state, simulate
from gyro_dynamics.fitting import Measurement, Rates, Track
from gyro_dynamics.sensors.imu import MOUNTS

ROUGH = Gyroscope(friction=Friction(bearing_dry=2e-5, pivot_viscous=3e-6))
KINDS = ("t,a,b,c", "t,a,b", "track aslant", "track from above", "rates")


class Pinhole(NamedTuple):
    """A camera as photographers place it, written apart from the one that the fit uses."""

    elevation: float
    azimuth: float = 0.7
    roll: float = 0.0
    distance: float = 0.4
    aim: tuple = (0.02, -0.01, 0.04)
    focal: float = 1500.0
    size: tuple = (1920, 1080)

    def pixels(self, points):
        turn = Rotation.from_euler("ZXZ", [self.azimuth, -np.pi / 2 - self.elevation, self.roll])
        seen = turn.inv().apply(np.asarray(points) - self.aim) + np.array([0, 0, self.distance])
        return self.focal * seen[:, :2] / seen[:, 2:] + np.divide(self.size, 2)


def held_then_free(model, state, times, release):
    """a, b and c of a gyroscope that is held still until `release`."""
    return simulate(model, state, [0, *np.maximum(times - release, 0)]).states[1:, :3]


def tips(angles, length=0.086):
    return Rotation.from_euler("ZXZ", angles).apply([0, 0, length])


def observe(kind, times, angles, random, noise=0.01, bad=0, length=0.086):
    """A record of one of the `KINDS`, with `noise` in rad and some `bad` frames."""
    wild = random.choice(len(times), bad, replace=False)
    if kind.startswith("t,"):
        angles = random.normal(angles, noise)
        angles[wild] = random.uniform(0, 3, (bad, 3))
        return Measurement.from_angles(times, *angles.T[: kind.count(",")])
    elevation = random.uniform(*((0.1, 1.3) if "aslant" in kind else (1.3, np.pi / 2)))
    camera = Pinhole(
        elevation, random.uniform(0, 6), random.normal(0, 0.05), random.uniform(0.3, 0.8)
    )
    pixels = camera.pixels(tips(angles, length))
    pixels = random.normal(pixels, noise * length * camera.focal / camera.distance)
    pixels[wild] = random.uniform(0, 1080, (bad, 2))
    return Track.from_points(times, pixels, y_up=False, unit="px")


def sense(model, state, times, release, random, mount="frame", full_scale=0.0):
    """The `Rates` of a consumer IMU, with noise and errors of bias, scale and alignment."""
    motion = MOUNTS[mount](simulate(model, state, [0, *np.maximum(times - release, 0)]))
    rates = motion.angular_velocity[1:].copy()
    rates[times < release, : 3 if mount == "frame" else 2] = 0.0
    rates = rates @ random.normal(np.eye(3), 0.01) + random.normal(0, 0.02, 3)
    limit = full_scale or np.inf
    return Rates.from_samples(times, np.clip(random.normal(rates, 0.02), -limit, limit))


def random_experiment(kind, seed):
    """A record of two to four free seconds, the true values by name, and the time of release.

    The release is from rest, near a slow steady precession, or near a fast one as in the lab
    report; the last two with a frame that turns. Two in three begin in a hand, with bad frames.
    """
    random = np.random.default_rng([seed, KINDS.index(kind)])
    tilt, spin = random.uniform(0.1, 1.3), random.uniform(280, 600) * random.choice([-1, 1])
    state = np.array([0, tilt, 0, 0, 0, 0, 0, spin])
    if seed % 4:
        fast = seed % 4 == 3
        state = precessing_state(ROUGH, 0.4 * tilt if fast else tilt, spin, fast=fast)
        state[4:7] += random.normal(0, [2, 1, 4]) * random.choice([0.1, 1.0])
        state[6] -= state[4] * np.cos(state[1]) if fast else 0.0
    state[[0, 2]] = random.uniform(-3, 3, 2)
    release = random.uniform(0.1, 1.2) if seed % 3 else 0.0
    rate = 200 if kind == "rates" else random.choice([30, 60, 60, 120])
    times = np.arange(0, release + random.uniform(2, 4), 1 / rate)
    truth = dict(zip(("a_dot", "b_dot", "c_dot", "d_dot"), state[4:], strict=True))
    truth |= {"b": state[1], "spin": simulate(ROUGH, state, [0]).spin[0], **asdict(ROUGH.friction)}
    if kind == "rates":
        return sense(ROUGH, state, times, release, random), truth, release
    angles = held_then_free(ROUGH, state, times, release)
    noise = 10 ** random.uniform(-3.2, -2)
    return observe(kind, times, angles, random, noise, 3 if release else 0), truth, release
