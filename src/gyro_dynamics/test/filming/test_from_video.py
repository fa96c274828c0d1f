"""The whole way from a film to the comparison, on films that are rendered here."""

import json

import numpy as np
import pytest
from PIL import Image

from gyro_dynamics.cli import main
from gyro_dynamics.filming import Film, follow_tip
from support.experiments import ROUGH, Pinhole

films = pytest.importorskip("support.films", reason="needs PyAV")

STATE = (0.4, 0.8, 0, 0, 0, 0, 0, 400)
CAMERA = Pinhole(0.7, roll=0.05, focal=900.0, size=(640, 480))
FRICTION = ("--friction", "bearing_dry", "pivot_viscous")
BRIEF = np.arange(40) / 120


def errors_of(track, truth):
    return np.linalg.norm(track[:, 1:] - truth, axis=1)


def test_track_fit_and_animate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    uneven = np.cumsum(np.random.default_rng(0).choice([1, 1, 1, 1, 2], 110)) / 60
    truth = films.render("top.mp4", ROUGH, STATE, CAMERA, uneven - uneven[0], release=0.4)
    assert main(["track", "top.mp4", "--start", *map(str, truth[0] + 2), "-o", "tip.csv"]) == 0
    assert main(["fit", "tip.csv", "-o", "fit.json", "--plot", "fit.png", *FRICTION]) == 0
    result = json.loads((tmp_path / "fit.json").read_text())
    assert result["estimates"]["spin"]["value"] == pytest.approx(400, rel=0.02)
    assert result["estimates"]["camera_elevation"]["value"] == pytest.approx(0.75, abs=0.1)
    assert result["start_time"] == pytest.approx(0.4, abs=0.02)
    assert "One camera sees neither" in capsys.readouterr().out

    for name, more, width in (("beside.gif", [], 240), ("over.gif", ["--video", "top.mp4"], 160)):
        assert (
            main(["animate", "fit.json", "-o", name, "--size", "120", "--time-scale", "5", *more])
            == 0
        )
        with Image.open(name) as film:
            assert (film.size, film.n_frames > 8) == ((width, 156), True)
    for _ in range(2):
        assert main(["animate", "fit.json", "-o", "own.mp4", "--duration", "0.02"]) == 0
    assert main(["animate", "fit.json", "-o", "top.mp4"]) == 1


def test_slow_motion_gets_its_real_times(tmp_path):
    truth = films.render(tmp_path / "a.mp4", ROUGH, STATE, CAMERA, BRIEF, 0.0, played=4 * BRIEF)
    pictures = ((t, each[60:]) for t, each in Film(tmp_path / "a.mp4", 120.0).pictures())
    track = np.array(list(follow_tip(pictures, colour=(0, 255, 30))))
    np.testing.assert_allclose(track[:, 0], BRIEF)
    assert np.nanmedian(errors_of(track, truth - (0, 60))) < 1.0
