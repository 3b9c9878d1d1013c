import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weldcrawler.core import polylines
from weldcrawler.localization.seam_graph import SeamGraph
from weldcrawler.mission import planner, weld_map
from weldcrawler.settings.parameters import load_parameters

SITE = load_parameters(changes={"site.u_max": 9, "site.v_max": 9}).site


@given(st.lists(st.floats(0.01, 0.99), max_size=6))
def test_a_seam_stays_one_weld_however_it_is_split_and_stored(shares):
    graph = SeamGraph(SITE)
    one = graph.add_node(1 + 1j).add_branch(1)
    other = graph.add_node(3 + 1.2j).add_branch(-1)
    graph.add_edge(one, other, np.array([1 + 1j, 2 + 1j, 3 + 1.2j]))
    for share in shares:
        edge = max(graph.edges, key=lambda edge: edge.length)
        graph.split_edge(edge.end if len(graph.edges) % 2 else edge.start, share * edge.length)
    graph = SeamGraph.from_content(SITE, json.loads(json.dumps(graph.content())))
    [weld] = weld_map.welds(graph)
    assert polylines.arc_lengths(weld.points)[-1] == pytest.approx(2.0198, abs=0.002)
    assert planner.shortest_route(graph, *graph.nodes[:2]).length == pytest.approx(
        2.0198, abs=0.002
    )
