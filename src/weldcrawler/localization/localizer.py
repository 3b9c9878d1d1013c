"""The localization stage: it keeps the offset from the odometry's frame to the map frame.

The offset takes up the wheel slip that the camera has measured, and the loop closures that the
mission has found at junctions.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.signals import (
    MapAdjustment,
    MapCorrection,
    MapTransform,
    MotionEstimate,
    SlipEstimate,
    StartPoint,
)
from weldcrawler.localization.map_estimate import MapEstimate
from weldcrawler.localization.odometry import drift_rate
from weldcrawler.settings.parameters import Parameters

Output = Iterator[MapCorrection | MapTransform]

TRANSFORM_PERIOD = 0.25  # s at the most between transforms, so that TF can always look one up


class Localizer:
    """The only publisher of the map correction."""

    def __init__(self, parameters: Parameters) -> None:
        # m of uncertainty that each metre is spared if the camera could check it.
        self._drift_saved = max(drift_rate(parameters.odometry) - parameters.survey.drift, 0)
        self._estimate = MapEstimate()
        self._slip = SlipEstimate(0, 0j, 0)
        self._transformed = -math.inf  # the stamp of the last transform

    def on_motion(self, motion: MotionEstimate, now: float) -> Output:
        was_reset = motion.was_reset_since(self._estimate.motion)
        self._estimate.motion = motion
        if was_reset:
            yield from self._reset(motion.stamp)
        elif not -TRANSFORM_PERIOD < motion.stamp - self._transformed < TRANSFORM_PERIOD:
            yield self._transform(motion.stamp)

    def on_start(self, start: StartPoint, now: float) -> Output:
        return self._reset(start.stamp)

    def on_slip(self, slip: SlipEstimate, now: float) -> Output:
        last = self._slip
        self._slip = slip
        checked = slip.checked - last.checked
        if checked >= 0:  # or else its stage was restarted
            uncertainty = max(self._estimate.uncertainty - self._drift_saved * checked, 0)
            adjustment = MapAdjustment(slip.stamp, slip.offset - last.offset, uncertainty)
            yield from self.on_adjustment(adjustment, now)

    def on_adjustment(self, adjustment: MapAdjustment, now: float) -> Output:
        self._estimate.apply(adjustment)
        return self._publish()

    def on_seams(self, seams: SeamMap, now: float) -> Output:
        """Repeat the correction with each map, for a recorder that has joined late."""
        return self.on_adjustment(MapAdjustment(seams.stamp, 0, self._estimate.uncertainty), now)

    def _reset(self, stamp: float) -> Output:
        self._estimate.correction = MapCorrection(stamp)
        return self._publish()

    def _publish(self) -> Output:
        correction = self._estimate.correction
        yield correction
        yield self._transform(correction.stamp)

    def _transform(self, stamp: float) -> MapTransform:
        self._transformed = stamp
        return MapTransform(stamp, self._estimate.correction.offset)
