import pytest

from rig import points
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.sim import survey_scoring
from weldcrawler.sim.world import World

SITE = load_parameters(changes={"site.u_max": 9, "site.v_max": 9}).site


@pytest.mark.parametrize(
    ("seams", "start", "route"),
    [
        ([[1 + 1j, 3 + 1j]], 1 + 1j, 2),
        ([[1 + 1j, 3 + 1j]], 1.5 + 1j, 2.5),
        ([[1 + 1j, 3 + 1j], [2 + 1j, 2 + 1.5j], [1 + 3j, 3 + 3j]], 1 + 1j, 3),
        ([[1 + 2j, 3 + 2j], [2 + 1j, 2 + 3j]], 2 + 2j, 7),
        ([[1 + 1j, 2 + 1j, 2 + 2j, 1 + 2j, 1 + 1j]], 1.5 + 1j, 4),
    ],
)
def test_the_shortest_route_over_all_that_can_be_reached(seams, start, route):
    world = World(
        wall={"shape": "flat", "width": 4, "height": 4},
        seams=[{"points": points(seam)} for seam in seams],
        start={"u": start.real, "v": start.imag, "heading_deg": 0},
    )
    assert survey_scoring.reachable(world, SITE).route == pytest.approx(route, abs=0.02)
