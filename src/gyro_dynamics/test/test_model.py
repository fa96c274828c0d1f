import math

import numpy as np
import pytest

from gyro_dynamics import (
    Friction,
    Gyroscope,
    precessing_state,
    precession_rates,
    simulate,
    toppling_spin,
)
from gyrokin_core.errors import InputError

TOY = Gyroscope()


def test_inertias_about_the_pivot_follow_from_the_parts():
    assert TOY.body[:4] == pytest.approx((1.48904965e-4, 1.53412149e-4, 1.3538832e-5, 1.64025e-5))
    assert TOY.mass == pytest.approx(0.069)


def test_the_frames_mass_can_be_split_by_volume():
    split = TOY.with_frame_mass(0.024)
    assert (split.rod_mass, split.meridian_mass) == pytest.approx((0.0042, 0.0099), abs=5e-5)
    assert split.mass == pytest.approx(TOY.mass)


@pytest.mark.parametrize("value", [-1.0, 0, math.nan, math.inf, 1e300, 10**400, "heavy", None])
@pytest.mark.parametrize("name", ["rotor_mass", "rod_length"])
def test_an_impossible_part_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=name):
        Gyroscope(**{name: value})


def test_impossible_friction_is_refused():
    with pytest.raises(InputError, match="pivot_dry"):
        Friction(pivot_dry=-1e-6)
    with pytest.raises(InputError, match="friction this strong"):
        Gyroscope(friction=Friction(bearing_viscous=1.0))


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize(("tilt", "spin"), [(0.5, 400), (1.2, -300), (2.5, 50)])
def test_steady_precession_keeps_its_tilt_and_rate(tilt, spin, fast):
    times = np.linspace(0, 0.5, 11)
    states = simulate(TOY, precessing_state(TOY, tilt, spin, fast=fast), times).states
    assert states[:, 1] == pytest.approx(tilt, abs=1e-9)
    assert states[:, 0] == pytest.approx(precession_rates(TOY, tilt, spin)[fast] * times, abs=1e-8)


def test_a_positive_spin_precesses_anticlockwise_and_a_slow_one_cannot():
    assert 0 < precession_rates(TOY, 0.5, 400)[0] < precession_rates(TOY, 0.5, 400)[1]
    with pytest.raises(InputError, match="needs a spin of at least"):
        precession_rates(TOY, 0.5, 100)


@pytest.mark.parametrize(("factor", "topples"), [(0.999, True), (1.001, False)])
def test_an_upright_top_topples_just_below_the_toppling_spin(factor, topples):
    start = [0, 1e-7, 0, 0, 0, 0, 0, factor * toppling_spin(TOY)]
    assert (simulate(TOY, start, np.linspace(0, 20, 2001)).tilt.max() > 1e-4) == topples
