"""Array types, and the check that turns a caller's numbers into one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gyrokin_core.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def as_floats(
    name: str, values: ArrayLike, shape: tuple[int | None, ...], *, finite: bool = True
) -> Floats:
    """Return `values` as the contiguous, writable float64 array that kernels are compiled for.

    None in `shape` stands for any length. The result may share memory with `values`.
    """
    try:
        array = np.asarray(values, np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if array.shape != shape and (
        array.ndim != len(shape)
        or any(
            wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
    ):
        raise InputError(
            f"{name} must have shape {str(shape).replace('None', 'N')}, not {array.shape}"
        )
    if finite and np.count_nonzero(np.isfinite(array)) != array.size:
        raise InputError(f"{name} must be finite, but holds NaN or infinity")
    return array if array.flags.writeable and array.flags.aligned else array.copy()
