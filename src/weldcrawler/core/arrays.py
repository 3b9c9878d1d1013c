"""Names for the kinds of array that pass between modules, and the runs of a mask."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

ImageBGR: TypeAlias = NDArray[np.uint8]  # height x width x 3
ImageBGRA: TypeAlias = NDArray[np.uint8]  # height x width x 4; the last may be a mask
ImageGrey: TypeAlias = NDArray[np.uint8]  # height x width
RawImage: TypeAlias = NDArray[np.integer[Any] | np.floating[Any]]  # at its file's own bit depth
Mask: TypeAlias = NDArray[np.bool_]
FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.integer[Any]]
Points: TypeAlias = NDArray[np.complexfloating[Any, Any]]  # places or directions, as x + iy
Polyline: TypeAlias = Points  # in order along a line


def true_runs(mask: Mask) -> IntArray:
    """A row for each run of true values in a 1-D mask: where it starts, and where it has ended."""
    return np.flatnonzero(np.diff(np.r_[False, mask, False])).reshape(-1, 2)
