"""Films of a gyroscope as a phone would take them: with blur, noise, a hand and other colours."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw

from support.experiments import held_then_free, tips

MARK, DECOY, SKIN = (40, 200, 70), (50, 190, 80), (224, 172, 140)
_EXPOSURES = np.linspace(-0.002, 0.002, 3)


def render(path, model, state, camera, times, release, *, played=None):
    """Write the film, and return the tip's true pixels.

    A hand holds the tip until `release`, and a post hides it once in each turn. `played` gives
    other times to store the frames at.
    """
    moments = (times[:, None] + _EXPOSURES).ravel()
    places = camera.pixels(tips(held_then_free(model, state, moments, release), model.rod_length))
    places, (pivot,) = places.reshape(len(times), -1, 2), camera.pixels([[0.0, 0.0, 0.0]])
    radius, random = camera.size[0] / 110, np.random.default_rng(0)
    post = np.percentile(places[..., 0], 35)
    noise = random.normal(0, 4, (8, camera.size[1], camera.size[0], 1)).astype(np.float32)

    def expose(time, tip):
        picture = Image.new("RGB", camera.size, (150, 140, 125))
        pen = ImageDraw.Draw(picture)
        pen.ellipse((20, 20, 20 + 2 * radius, 20 + 2 * radius), DECOY)
        pen.line((*pivot, *tip), (90, 95, 105), round(radius))
        middle = 0.5 * (pivot + tip)
        pen.ellipse((*(middle - 5 * radius), *(middle + 5 * radius)), (200, 160, 60))
        if time < release + 0.05:
            hand = np.add(tip, (3.5 * radius + 3000 * max(time - release, 0), 0))
            pen.ellipse((*(hand - 3 * radius), *(hand + 3 * radius)), SKIN)
        pen.ellipse((*(tip - radius), *(tip + radius)), MARK)
        pen.rectangle(
            (post, places[..., 1].mean(), post + 3 * radius, camera.size[1]), (60, 60, 60)
        )
        return np.asarray(picture, np.float32)

    def picture(index):
        mean = sum(expose(times[index], tip) for tip in places[index]) / len(_EXPOSURES)
        return np.clip(mean + noise[index % 8], 0, 255).astype(np.uint8)

    write(path, map(picture, range(len(times))), times if played is None else played, rate=60)
    return places[:, 1]


def write(path, pictures, times, rate=30, display=None):
    """Encode pictures. `display` tells players a turn in degrees, and whether to mirror."""
    options = {"movflags": "faststart"} if str(path).endswith(".mp4") else {}
    tick = Fraction(1, rate if str(path).endswith(".avi") else 60000)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "22"})
        stream.codec_context.time_base = tick
        if display:
            stream.set_display_rotation(*display)
        for pixels, time in zip(pictures, times, strict=False):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            if not stream.codec_context.is_open:
                stream.width, stream.height = frame.width, frame.height
            frame.pts, frame.time_base = round(time / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
