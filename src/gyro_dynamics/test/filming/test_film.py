"""Video files as cameras and broken transfers leave them."""

import numpy as np
import pytest
from PIL import Image

from gyro_dynamics.cli import main
from gyro_dynamics.filming import Film
from gyrokin_core.errors import GyrokinError, InputError

films = pytest.importorskip("support.films", reason="needs PyAV")

TIMES = np.arange(40) / 30
PATH = np.c_[20 + 60 * TIMES, 20 + 10 * TIMES]
V, U = np.mgrid[:96, :128]
PICTURES = [
    np.where((np.hypot(U - u, V - v) < 6)[..., None], films.MARK, 120).astype(np.uint8)
    for u, v in PATH
]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_pictures_are_turned_and_mirrored_as_players_show_them(turns, mirrored):
    films.write("a.mp4", PICTURES[:2], TIMES, display=(90 * turns, mirrored))
    film, shown = Film("a.mp4"), np.rot90(PICTURES[0], turns)[:, :: -1 if mirrored else 1]
    assert np.abs(next(film.pictures())[1] - shown.astype(int)).max() < 80
    assert film.is_mirrored == mirrored


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("capture_rate", [None, 240])
def test_dropped_frames_do_not_shift_the_later_times(name, capture_rate):
    kept = np.delete(np.arange(40), [5, 6, 7, 20])
    films.write(name, [PICTURES[i] for i in kept], TIMES[kept])
    times = [time for time, _ in Film(name, capture_rate).pictures()]
    np.testing.assert_allclose(times, kept / (capture_rate or 30), atol=0.02 / (capture_rate or 30))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_truncated_file_is_named_and_its_start_is_tracked(name, tmp_path, capsys):
    films.write(name, PICTURES, TIMES)
    assert len(list(Film(name).pictures())) == 40
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) - 1500])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        list(Film(name).pictures())
    assert main(["track", name, "--colour", "lime", "-q"]) == 0
    printed = capsys.readouterr()
    assert f"{name} is truncated" in printed.err
    assert 5 < len(printed.out.splitlines()) < 40


def test_the_mark_is_picked_in_the_first_frame_and_its_track_is_drawn_there():
    films.write("a.mp4", PICTURES, TIMES)
    span = ["track", "a.mp4", "--start-time", "0.5", "--end-time", "1", "-q"]
    assert main([*span, "--first-frame", "first.png"]) == 0
    assert main([*span, "--start", "50", "25", "-o", "tip.csv", "--overlay", "first.png"]) == 0
    track = np.loadtxt("tip.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(track[:, 0], TIMES[15:31], atol=1e-4)
    np.testing.assert_allclose(track[:, 1:], PATH[15:31], atol=0.6)
    with Image.open("first.png") as overlay:
        assert (overlay.size, overlay.getpixel((80, 30))) == ((128, 96), (255, 0, 255))
    Image.fromarray(PICTURES[0]).save("photo.png")
    assert main([*span, "--first-frame", "photo.png"]) == 1


def test_an_old_pyav_is_refused_in_one_line(monkeypatch):
    monkeypatch.setattr("av.__version__", "10.0.0")
    with pytest.raises(GyrokinError, match=r"PyAV 14\.1 or later, not 10"):
        Film("a.mp4")
