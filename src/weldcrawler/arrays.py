"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Image: TypeAlias = NDArray[Any]  # height x width bytes, with three BGR channels if in colour
Floats: TypeAlias = NDArray[Any]
Flags: TypeAlias = NDArray[Any]
