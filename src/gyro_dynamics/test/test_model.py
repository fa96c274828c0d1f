import math

import pytest

from gyro_dynamics import Friction, Gyroscope, load_model, precessing_state, simulate
from gyro_dynamics.model import model_from, values_of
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


TOP = """
mass: 69 g
centre_height: 43mm
rod_length: 0.086
spin_inertia: 164.025 g cm^2
transverse_inertia: 213.23965 g*cm2
"""


def load(tmp_path, text):
    (tmp_path / "top.yaml").write_text(text)
    return load_model(tmp_path / "top.yaml")


def test_the_toy_can_be_given_by_its_mass_and_inertias(tmp_path):
    more = "transverse_inertia_y: 258.31149 g cm²\nframe_inertia: 1.3538832e-5\n"
    top = load(tmp_path, TOP + more + "friction: {pivot_dry: 0.1 mN m}")
    assert top.body == pytest.approx(TOY.body)
    assert top.friction == Friction(pivot_dry=1e-4)
    assert top.doubts() == TOY.doubts() == []
    assert model_from(values_of(top)) == top


@pytest.mark.parametrize("height", [0.043, -0.02])
def test_a_plain_top_precesses_as_the_textbook_says_and_friction_slows_its_spin(tmp_path, height):
    top = model_from({"centre_height": height}, load(tmp_path, TOP))
    motion = simulate(top, precessing_state(top, math.pi / 2, 400), [0, 1])
    assert motion.states[1, :2] == pytest.approx([0.069 * 9.81 * height / 6.561e-3, math.pi / 2])
    rough = model_from({"bearing_dry": 1.64025e-4}, top)
    assert simulate(rough, [0, 0.3, 0, 0, 0, 0, 0, 400], [0, 1]).spin[1] == pytest.approx(390)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("mass: 69 g", "also needs centre_height"),
        (TOP + "ring_radius: 3 cm", "ring_radius does not apply"),
        (TOP + "transverse_inertia_y: 3e-5", "symmetric"),
        ("rotor_mas: 45 g", "did you mean 'rotor_mass'"),
        ("rotor_mass: 45 mm", "must be a mass"),
        ("rotor_mass: 0,045", "decimal point"),
        ("frame_mass: 24 g\nrod_mass: 6 g", "frame_mass would override rod_mass"),
        ("- 1", "names and values"),
    ],
)
def test_a_wrong_file_is_refused_with_its_name_and_the_cause(tmp_path, text, complaint):
    with pytest.raises(InputError, match=rf"top\.yaml.*{complaint}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("values", "doubt"),
    [
        ({"rotor_mass": 45}, "density"),
        ({"rotor_mass": 45, "rotor_radius": 27}, "density"),
        ({"rotor_radius": "40mm"}, "does not fit"),
        ({"frame_mass": 24}, "the rod would have"),
    ],
)
def test_what_no_real_gyroscope_has_is_questioned(values, doubt):
    assert doubt in model_from(values).doubts()[0]
