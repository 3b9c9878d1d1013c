import cv2
import numpy as np
import pytest

from handheld import generated_wall
from weldcrawler.footage.blur import blur_of


@pytest.mark.parametrize("surface", ["bare", "rusty", "painted"])
@pytest.mark.parametrize("noise", [1, 5])
def test_noise_does_not_pass_for_detail(surface, noise):
    strip = cv2.cvtColor(generated_wall(0, surface, 1)[384:640, :700], cv2.COLOR_BGR2GRAY)
    grain = np.random.default_rng(0).normal(0, noise, strip.shape)
    sharp, soft = (
        blur_of(cv2.convertScaleAbs(picture + grain))
        for picture in (strip, cv2.GaussianBlur(strip, (0, 0), 6))
    )
    assert sharp < 3
    assert soft == pytest.approx(6, rel=0.3)
