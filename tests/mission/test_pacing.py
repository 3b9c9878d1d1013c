import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.core.signals import RecordState
from weldcrawler.mission.pacing import MAX_GAP, InspectionPacer


@given(st.lists(st.floats(0.02, 6), min_size=3, max_size=8))
def test_the_pacer_leaves_no_gap_at_any_rate_of_inspection(periods):
    pacer, now = InspectionPacer(1.0, 0.001, 0), 1.0
    for period in periods:
        pacer.update(RecordState(now, inspected=now), now)
        driven, end = 0.0, now + period
        while now < end:
            pacer.add_distance(step := pacer.speed_limit(0.2, now) * 0.05)
            driven, now = driven + step, now + 0.05
        assert 0 < driven <= MAX_GAP + 1e-9
    assert pacer.speed_limit(0.2, now + 10) == 0.2  # it has died, and is not waited for


@pytest.mark.parametrize(("exposure", "speed"), [(0.0005, 0.2), (0.002, 0.1), (0.05, 0.02)])
def test_the_robot_moves_a_strips_pixel_at_most_during_an_exposure(exposure, speed):
    pacer = InspectionPacer(1.0, exposure, 0)
    pacer.update(RecordState(1, inspected=1), 1)
    assert pacer.speed_limit(0.2, 1) == pytest.approx(speed)
