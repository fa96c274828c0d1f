"""An even selection, of bounded size, from a stream of any length."""

import numpy as np

from gyrokin_core.arrays import Floats


class Thinned:
    """Keeps every n-th row, doubling n whenever more than `most` are held."""

    def __init__(self, width: int, most: int) -> None:
        self.rows = np.empty((0, width))
        self.seen = 0
        self._most = most
        self._stride = 1

    def add(self, rows: Floats) -> None:
        self.rows = np.vstack([self.rows, rows[-self.seen % self._stride :: self._stride]])
        self.seen += len(rows)
        while len(self.rows) > self._most:
            self.rows = self.rows[::2]
            self._stride *= 2
