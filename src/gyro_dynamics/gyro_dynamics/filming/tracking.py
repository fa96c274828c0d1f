"""Following a coloured mark through a film.

Every blob of the mark's colour is linked from frame to frame into a tracklet, scenery included, by
an optimal assignment (Jaqaman et al., 2008). Only when the whole film has been seen are tracklets
chosen as the mark's: those that move, look alike, and never exist at the same time.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import median_filter
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from gyro_dynamics.filming.blobs import CENTRE, MASS, RADIUS, STRENGTH, colour_near, find_blobs
from gyro_dynamics.filming.film import Picture
from gyrokin_core.arrays import Bools, Floats, as_floats
from gyrokin_core.errors import InputError

_SPEED, _ACCELERATION = 4.0, 80.0
"""The most that is expected of the mark, in lengths of the picture and seconds."""
_LINKED_MASSES, _SURE_MASSES, _ALIKE = 1.7, 1.35, 3.0
"""The ratios by which the mark may change: between frames, from its running median, and overall."""
_FEWEST_FRAMES, _LONGEST_GAP = 4, 10
_LEAST_TRAVEL = 1.5
"""A blob that stays within this many of its radii is scenery."""


@dataclass
class _Tracklet:
    """One blob, in each of a run of frames."""

    first: int
    blobs: list[Floats]
    velocity: Floats | None = None

    @property
    def frames(self) -> slice:
        return slice(self.first, self.first + len(self.blobs))

    @cached_property
    def is_sure(self) -> Bools:
        """Where it is neither partly hidden nor joined to another blob, which move its centroid."""
        masses = np.array(self.blobs)[:, MASS]
        return _within(masses / median_filter(masses, size=15, mode="mirror"), _SURE_MASSES)

    @cached_property
    def typical(self) -> Floats:
        return np.asarray(np.median(self.blobs, axis=0))

    @cached_property
    def merit(self) -> float:
        """More for a long, vivid and wide path, and zero for scenery."""
        centres = np.array(self.blobs)[self.is_sure, CENTRE]
        if len(centres) < _FEWEST_FRAMES:
            return 0.0
        if (travel := np.hypot(*np.ptp(centres, axis=0))) < _LEAST_TRAVEL * self.typical[RADIUS]:
            return 0.0
        return float(len(centres) * travel * min(self.typical[STRENGTH], 1.0) ** 3)


def follow_tip(
    pictures: Iterable[tuple[float, Picture]],
    *,
    start: ArrayLike | None = None,
    colour: ArrayLike | None = None,
) -> Iterator[tuple[float, float, float]]:
    """For each picture its time and the mark's u and v, in pixels from the top left corner.

    They are NaN where the mark is hidden, or its place is not sure. All the pictures are read
    before the first answer. Give `start`, `colour` or both.

    Args:
        pictures: As `Film.pictures` gives them.
        start: Where the mark is in the first picture.
        colour: Its red, green and blue, from 0 to 255. By default, as at `start`.

    Raises:
        InputError: If `start` is not on the mark, or that is too grey to be told apart.
    """
    times: list[float] = []
    ended: list[_Tracklet] = []
    for frame, (time, picture) in enumerate(pictures):
        if frame == 0:
            wanted, size = _colour_of_mark(picture, start, colour), max(picture.shape)
            active = [_Tracklet(0, [blob]) for blob in find_blobs(picture, wanted)]
            clicked = None if start is None else _under(start, active, size)
        else:
            before, blobs = active, find_blobs(picture, wanted)
            active = _link(before, blobs, frame, max(time - times[-1], 1e-6), size)
            ended += [
                x for x in before if x.frames.stop == frame and len(x.blobs) >= _FEWEST_FRAMES
            ]
        times.append(time)
    places = _choose(ended + active, clicked, len(times), size) if times else np.empty((0, 2))
    for time, (u, v) in zip(times, places.tolist(), strict=True):
        yield time, u, v


def _colour_of_mark(first: Picture, start: ArrayLike | None, colour: ArrayLike | None) -> Floats:
    if start is not None:
        place = as_floats("the start", start, (2,))
        if not ((place >= 0) & (place < first.shape[1::-1])).all():
            raise InputError(f"the start is outside the {first.shape[1]}x{first.shape[0]} picture")
        colour = colour_near(first, place) if colour is None else colour
    if colour is None:
        raise InputError("say which mark to follow, by its start or its colour")
    return as_floats("the colour", colour, (3,))


def _under(start: ArrayLike, tracklets: list[_Tracklet], size: int) -> _Tracklet:
    """The tracklet whose first blob the user pointed at."""
    misses = [
        math.dist(blob[CENTRE], np.asarray(start)) / (1.5 * blob[RADIUS] + 0.02 * size)
        for (blob,) in (each.blobs for each in tracklets)
    ]
    if min(misses, default=math.inf) > 1.0:
        raise InputError("nothing at the start has the mark's colour in the first picture")
    return tracklets[int(np.argmin(misses))]


def _link(
    tracklets: list[_Tracklet], blobs: Floats, frame: int, interval: float, size: int
) -> list[_Tracklet]:
    """A tracklet for each blob: the one that predicts it, if any does, or else a new one."""
    linked = [_Tracklet(frame, [blob]) for blob in blobs]
    if not (tracklets and linked):
        return linked
    last = np.array([each.blobs[-1] for each in tracklets])
    steps = interval * np.array([(0, 0) if x.velocity is None else x.velocity for x in tracklets])
    speeds = [_SPEED * size if x.velocity is None else np.hypot(*x.velocity) for x in tracklets]
    reach = last[:, RADIUS] + interval * np.add(speeds, 0.5 * _ACCELERATION * size * interval)
    misses = cdist(last[:, CENTRE] + steps, blobs[:, CENTRE]) / reach[:, np.newaxis]
    growths = np.abs(np.log(blobs[:, MASS] / last[:, [MASS]])) / math.log(_LINKED_MASSES)
    costs = np.where((misses < 1.0) & (growths < 1.0), 0.7 * misses + 0.3 * growths, 1.0)
    for old, new in zip(*linear_sum_assignment(costs), strict=True):
        if costs[old, new] < 1.0:
            linked[new] = tracklet = tracklets[old]
            tracklet.velocity = (blobs[new, CENTRE] - last[old, CENTRE]) / interval
            tracklet.blobs.append(blobs[new])
    return linked


def _choose(tracklets: list[_Tracklet], clicked: _Tracklet | None, count: int, size: int) -> Floats:
    """The mark's sure places in `count` frames.

    The main tracklet is the one that was clicked, or else the best. Others that look like it fill
    its gaps: first those that move, and then those that stay where the mark has just been seen.
    """
    found, is_taken = np.full((count, 5), np.nan), np.zeros(count, bool)
    main = clicked or max(tracklets, key=lambda each: each.merit, default=None)
    if main is None or not (clicked or main.merit):
        return found[:, CENTRE]

    def plausibility(tracklet: _Tracklet) -> float:
        distance = np.hypot(*(tracklet.typical - main.typical)[CENTRE]) / (0.2 * size)
        return float(tracklet.merit / (1.0 + distance**2))

    def continues(tracklet: _Tracklet) -> bool:
        near = found[max(tracklet.first - _LONGEST_GAP, 0) : tracklet.frames.stop + _LONGEST_GAP]
        is_close = np.hypot(*(near - tracklet.typical)[:, CENTRE].T) < main.typical[RADIUS]
        return bool(
            (is_close & _within(near[:, MASS] / tracklet.typical[MASS], _SURE_MASSES)).any()
        )

    looks = [MASS, STRENGTH]
    alike = [x for x in tracklets if _within(x.typical[looks] / main.typical[looks], _ALIKE).all()]
    still = sorted((each for each in alike if not each.merit), key=lambda each: each.first)
    moving = sorted((each for each in alike if each.merit), key=plausibility, reverse=True)
    for each in (main, *moving, *still, *reversed(still)):
        if not is_taken[each.frames].any() and (each is main or each.merit or continues(each)):
            is_taken[each.frames] = True
            found[each.frames][each.is_sure] = np.array(each.blobs)[each.is_sure]
    return found[:, CENTRE]


def _within(ratios: Floats, factor: float) -> Bools:
    return (1.0 / factor < ratios) & (ratios < factor)
