import json

import pytest

from weldcrawler.localization.seam_graph import EdgeKind, SeamGraph, StopCause
from weldcrawler.settings.parameters import load_parameters

SITE = load_parameters(changes={"site.u_max": 9, "site.v_max": 9}).site


STOPS = ["", "end", "fence", "lost", "weak", "impassable"]
KINDS = ["seam", "blocked", "break", "weak", "detour"]


def stored(stop="", kind="seam"):
    """Two nodes and an edge, as the first release wrote them."""
    nodes = [
        [[1.0, 1.0], False, [[[1.0, 0.0], 0.14, ""], [[-1.0, 0.0], 0.14, stop]]],
        [[2.0, 1.0], True, [[[-1.0, 0.0], 0.0, ""]]],
    ]
    edges = [[0, 2, [[1.0, 1.0], [2.0, 1.0]], kind, 0.005]]
    return {"version": 1, "doubt": 0.002, "nodes": nodes, "edges": edges}


@pytest.mark.parametrize(("stop", "kind"), list(zip(STOPS, [*KINDS, "seam"], strict=True)))
def test_a_stored_graph_is_read_and_written_unchanged(stop, kind):
    graph = SeamGraph.from_content(SITE, stored(stop, kind))
    [branch] = graph.open_branches()
    assert branch.stop_cause is StopCause(stop)
    assert graph.edges[0].kind is EdgeKind(kind)
    assert json.dumps(graph.content()) == json.dumps(stored(stop, kind))


@pytest.mark.parametrize(
    "content",
    [
        {},
        {"version": 2},
        {"version": 1, "nodes": [], "edges": [[0] * 5]},
        stored(stop="other"),
        stored(kind="other"),
    ],
)
def test_a_map_that_is_newer_or_damaged_is_refused(content):
    with pytest.raises(ValueError, match="map"):
        SeamGraph.from_content(SITE, content)
