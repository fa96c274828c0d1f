"""Writing pictures as a GIF or an MP4 file, which appears whole or not at all."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from PIL import Image

from gyro_dynamics.filming.film import pyav
from gyrokin_core.errors import InputError
from gyrokin_core.io.atomic import atomic_path
from gyrokin_core.io.outputs import signed

MOST_GIF_PIXELS = 4e8
"""A GIF is held in memory, at one byte for each pixel."""
MOST_GIF_FPS = 50.0

_FAST_OCTREE = 2  # Pillow has moved its name between releases.
_SIGNATURE = "gyro-dynamics animate"

FILM = signed((".gif", ".mp4"), _SIGNATURE.encode())


def write_video(path: Path, pictures: Iterator[Image.Image], count: int, fps: float) -> None:
    """Write `count` pictures of one even size, in the format that the path's suffix names."""
    with atomic_path(path) as scratch:
        first = next(pictures)
        if path.suffix.lower() == ".mp4":
            _write_mp4(scratch, first, pictures, fps)
        elif (pixels := count * first.width * first.height) > MOST_GIF_PIXELS:
            raise InputError(
                f"a GIF holds at most {MOST_GIF_PIXELS:g} pixels, not {pixels:.3g}; "
                "make it shorter or smaller, or write an MP4"
            )
        elif fps > MOST_GIF_FPS:
            raise InputError(f"a GIF plays at most {MOST_GIF_FPS:g} frames a second; write an MP4")
        else:
            _write_gif(scratch, first, pictures, fps)


def _write_gif(path: Path, first: Image.Image, rest: Iterator[Image.Image], fps: float) -> None:
    def timed(index: int, picture: Image.Image) -> Image.Image:
        frame = picture.quantize(method=_FAST_OCTREE)
        # A GIF counts in hundredths of a second; rounding the times keeps the mean rate right.
        frame.info["duration"] = 10 * (round(100 * (index + 1) / fps) - round(100 * index / fps))
        return frame

    later = itertools.starmap(timed, enumerate(rest, start=1))
    timed(0, first).save(
        path, "GIF", save_all=True, append_images=later, loop=0, comment=_SIGNATURE
    )


def _write_mp4(path: Path, first: Image.Image, rest: Iterator[Image.Image], fps: float) -> None:
    av = pyav("Writing an MP4")
    with path.open("wb") as file, av.open(file, "w", "mp4") as container:
        container.metadata["comment"] = _SIGNATURE
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001))
        stream.width, stream.height = first.size
        for picture in itertools.chain([first], rest):
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
