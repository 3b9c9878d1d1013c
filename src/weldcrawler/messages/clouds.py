"""A sensor_msgs/PointCloud2 as an array."""

from __future__ import annotations

from typing import Any

import numpy as np

from weldcrawler.core.arrays import FloatArray

_FLOATS = {7: "f4", 8: "f8"}


def to_points(message: Any) -> FloatArray:
    """N x 3. Raises ValueError for a message that makes no sense."""
    fields = {field.name: field for field in message.fields if field.datatype in _FLOATS}
    if not {"x", "y", "z"} <= fields.keys():
        raise ValueError("the cloud has no x, y and z as floats")
    data = np.frombuffer(message.data, np.uint8)
    shape = (message.height, message.width)
    if message.point_step < 12 or shape[0] * shape[1] * message.point_step > len(data):
        raise ValueError(f"{len(data)} bytes are not {shape[1]}x{shape[0]} points")
    order = "<>"[bool(message.is_bigendian)]
    strides = (message.row_step, message.point_step)
    axes = (
        np.ndarray(shape, order + _FLOATS[field.datatype], data, field.offset, strides).ravel()
        for field in map(fields.__getitem__, "xyz")
    )
    return np.column_stack(list(axes))
