import numpy as np
import pytest

from imu_fusion.analysis.ellipsoid import fit_iron

DISTORTION = np.array([[1.2, 0.1, 0.0], [0.1, 0.9, 0.05], [0.0, 0.05, 1.0]])
OFFSET = np.array([100.0, -20.0, 30.0])
NO_IRON = np.zeros(3)
SPHERE = np.random.default_rng(0).normal(size=(4000, 3))
SPHERE /= np.linalg.norm(SPHERE, axis=1, keepdims=True)
ANGLES = np.linspace(0.0, 2.0 * np.pi, 1000)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), 0.0 * ANGLES])


def readings(directions, sigma=0.4):
    noise = np.random.default_rng(1).normal(0.0, sigma, directions.shape)
    return 45.0 * directions @ DISTORTION + OFFSET + noise


def assert_undoes_the_iron(fit, unit=1.0):
    np.testing.assert_allclose(np.divide(fit.hard_iron, unit), OFFSET, atol=0.3)
    assert (abs(fit.hard_iron - OFFSET * unit) < 3.0 * fit.sigmas["hard_iron"]).all()
    product = fit.soft_iron @ DISTORTION * 45.0 * unit / fit.field_strength
    np.testing.assert_allclose(product, np.eye(3), atol=0.01)


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e3])
def test_hard_and_soft_iron_are_found_in_any_unit(unit):
    fit = fit_iron(readings(SPHERE) * unit, NO_IRON)
    assert_undoes_the_iron(fit, unit)
    assert fit.coverage == 1.0
    assert fit.residual < 0.01 * fit.radius


def test_rest_spikes_and_a_passing_magnet_do_not_pull_the_fit():
    rest = readings(np.tile(SPHERE[0], (30_000, 1)))
    magnet = readings(SPHERE[:200]) + np.linspace(0.0, 60.0, 200)[:, None]
    junk = [[np.nan] * 3, [0.0] * 3, [np.inf, 0, 0], [1e300] * 3, [32767.0, 0, 0]]
    assert_undoes_the_iron(fit_iron(np.vstack([rest, junk, magnet, readings(SPHERE)]), NO_IRON))


@pytest.mark.parametrize(
    "directions",
    [
        np.tile(SPHERE[0], (2000, 1)),
        0.5 * CIRCLE[:500] + [0.0, 0.0, 0.87],
        np.vstack([CIRCLE, CIRCLE[:, ::-1]]),
        SPHERE[SPHERE[:, 2] > 0.5],
    ],
    ids=["at rest", "half a circle", "two circles", "a cap"],
)
def test_too_little_motion_is_refused(directions):
    fit = fit_iron(readings(directions), NO_IRON)
    assert not (fit.is_covered and fit.is_close)


def test_noise_neither_makes_two_circles_enough_nor_is_needed_for_a_hemisphere():
    assert not fit_iron(readings(np.vstack([CIRCLE, CIRCLE[:, ::-1]]), 2.0), NO_IRON).is_covered
    assert fit_iron(readings(SPHERE[SPHERE[:, 2] > 0.0], 0.01), NO_IRON).is_covered
