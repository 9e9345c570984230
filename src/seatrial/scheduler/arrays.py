"""Array types, and the few reductions that are much quicker than NumPy's own on short arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Vector = NDArray[Any]


def constant(value: float) -> Vector:
    """As an operand it saves a third of an operation's time, which goes into converting a plain number."""
    return np.array(value)


def least(values: Ints) -> int:
    return values.item(values.argmin())


def greatest(values: Ints) -> int:
    return values.item(values.argmax())


def grown(array: Vector, shape: tuple[int, ...], fill: object = 0) -> Vector:
    larger = np.full(shape, fill, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger
