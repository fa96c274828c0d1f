from math import pi

import pytest

from gyrokin_core import units
from gyrokin_core.errors import InputError


@pytest.mark.parametrize(
    ("scale", "text", "value"),
    [
        (units.ANGLE, "2pi", 2 * pi),
        (units.ANGLE, "-3*pi/4", -0.75 * pi),
        (units.ANGLE, "pi*3/4", 0.75 * pi),
        (units.ANGLE, "3/4*pi", 0.75 * pi),
        (units.ANGLE, "=PI()/2", pi / 2),
        (units.ANGLE, "-45 °", -pi / 4),
        (units.ANGLE.in_unit("degrees"), "2π", 2 * pi),
        (units.ANGULAR_RATE, "60 RPM", 2 * pi),
        (units.ANGULAR_RATE, "2pi rad/s", 2 * pi),
        (units.NUMBER, "pi/2", pi / 2),
        (units.LENGTH.in_unit("mm"), "1/4", 0.00025),
        (units.LENGTH, "2 inches", 0.0508),
        (units.INERTIA, "200 g·cm²", 2e-5),
        (units.scale_in("N m s"), "1e-6 N m s", 1e-6),
    ],
)
def test_numbers_are_read_as_people_write_them(scale, text, value):
    assert scale.read(text) == pytest.approx(value)


@pytest.mark.parametrize(
    "text", ["", "nan", "1/0", "pi", "2 deg", "1 m/s", "0,5", "2**3", "mm", "1/2/2024"]
)
def test_what_is_no_length_is_refused(text):
    with pytest.raises(InputError, match="must be a length"):
        units.LENGTH.read(text)


@pytest.mark.parametrize(
    ("scale", "name", "spellings"),
    [
        (units.ANGULAR_RATE, "deg/s", ["°/sec", "dps", "deg_s", "degrees per second", "deg s^-1"]),
        (units.ACCELERATION, "m/s^2", ["m/s²", "m s^-2", "m/s/s", "mps2", "m·s⁻²", "m_s2"]),
        (units.MAGNETIC_FIELD, "uT", ["µT", "microtesla"]),
        (units.ANGLE, "rad", ["Radians", "rads"]),
        (units.ANGLE, None, ["rad/s", "°/s", "deg s"]),
        (units.TIME, None, ["m/s", ""]),
    ],
)
def test_spellings_of_a_unit(scale, name, spellings):
    assert {scale.unit_named(each) for each in spellings} == {name}


def test_a_count_is_a_multiple_of_a_unit():
    assert units.ACCELERATION.size("1/16384 g") == pytest.approx(9.80665 / 16384)
    with pytest.raises(InputError, match=r"unknown unit '0\.1'"):
        units.TIME.size("0.1")
