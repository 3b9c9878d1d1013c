import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig import points
from weldcrawler.core import polylines
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import RecordState
from weldcrawler.localization.seam_graph import SeamGraph
from weldcrawler.mission import planner, weld_map
from weldcrawler.mission.pacing import GAP, InspectionPacer
from weldcrawler.settings.job import load_job
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.sim import survey_scoring
from weldcrawler.sim.world import World

SITE = load_parameters(changes={"site.u_max": 9, "site.v_max": 9}).site


@given(st.lists(st.floats(0.01, 0.99), max_size=6))
def test_a_seam_stays_one_weld_however_it_is_split_and_stored(shares):
    graph = SeamGraph(SITE)
    one, other = graph.add(1 + 1j).add(1), graph.add(3 + 1.2j).add(-1)
    graph.link(one, other, np.array([1 + 1j, 2 + 1j, 3 + 1.2j]))
    for share in shares:
        edge = max(graph.edges, key=lambda edge: edge.length)
        graph.split(edge.arms[len(graph.edges) % 2], share * edge.length)
    graph = SeamGraph.of(SITE, json.loads(json.dumps(graph.content())))
    [weld] = weld_map.welds(graph)
    assert polylines.distances(weld.points)[-1] == pytest.approx(2.0198, abs=0.002)
    assert planner.way_to(graph, *graph.nodes[:2])[0] == pytest.approx(2.0198, abs=0.002)


@pytest.mark.parametrize(
    "content", [{}, {"version": 2}, {"version": 1, "nodes": [], "edges": [[0] * 5]}]
)
def test_a_map_that_is_newer_or_damaged_is_refused(content):
    with pytest.raises(ValueError, match="map"):
        SeamGraph.of(SITE, content)


@given(st.lists(st.floats(0.02, 6), min_size=3, max_size=8))
def test_the_leash_leaves_no_gap_at_any_rate_of_inspection(periods):
    leash, now = InspectionPacer(1.0, 0), 1.0
    for period in periods:
        leash.see(RecordState(now, inspected=now), now)
        driven, end = 0.0, now + period
        while now < end:
            leash.pay_out(step := leash.speed(0.2, now) * 0.05)
            driven, now = driven + step, now + 0.05
        assert 0 < driven <= GAP + 1e-9
    assert leash.speed(0.2, now + 10) == 0.2  # it has died, and is not waited for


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


def test_a_job_as_people_type_it(tmp_path):
    (file := tmp_path / "job.yaml").write_text(
        "Item: 4711\nLevel: c\nprocedure:\ninspector: No\nwelds: [{name: 007, u: 1, v: 2}]"
    )
    job = load_job(file)
    assert (job.item, job.level, job.procedure, job.inspector) == ("4711", "C", "", "No")
    assert job.welds[0].name == "007"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("level: A", "level"), ("work_area: {v: [2, 1]}", "work_area.v"), ("version: 2", "newer")],
)
def test_a_bad_job_names_its_field(tmp_path, text, cause):
    (file := tmp_path / "job.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_job(file)
