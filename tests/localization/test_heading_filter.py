import cmath

from weldcrawler.localization.heading_filter import HeadingFilter


def test_turning_shows_the_accelerometers_bias():
    kalman, true, believed = HeadingFilter(10), 0.0, 0.0
    for turn in ([0] * 250 + [0.7] * 112) * 3 + [0] * 250:  # four sides of a plate
        true, believed = true + turn * 0.02, believed + turn * 0.02
        believed += kalman.update(
            9.81j / cmath.rect(1, true) + 0.05 - 0.03j, believed, 0, turn, 0.02
        )
    assert abs(believed - true) < 0.001  # the bias alone is worth 0.006
