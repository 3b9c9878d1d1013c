"""Aligns the maps of two runs of one wall, and carries findings from one map to the other."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import FloatArray, Points
from weldcrawler.core.errors import InputError
from weldcrawler.findings.neighbours import argmin_by_group, pairs_within
from weldcrawler.findings.run_results import RunResults

MAP_TOLERANCE = 0.15  # m by which the two maps may differ, once their datums are laid together
ANCHOR_RADIUS = 3.0  # m within which a junction that both maps have says how they differ
MIN_PARALLEL = 0.9  # the cosine between two maps' lines for the same weld

# How far off a carried finding may be.
MIN_UNCERTAINTY = 0.02  # m
DRIFT = 0.01  # m more for each metre from the datum, or from a junction that both maps have
MAX_UNCERTAINTY = 0.06  # m


class CarriedFindings(NamedTuple):
    """One run's findings on another run's map."""

    places: Points
    directions: Points  # of each one's weld
    uncertainties: FloatArray


def _weld_points(run: RunResults) -> Points:
    return np.concatenate([[], *(weld.points for weld in run.layout.welds)])


def _junctions(run: RunResults) -> Points:
    """The places where welds meet."""
    junctions = run.store.seam_map().junctions
    return np.array([each.place for each in junctions if each.kind != "end"], complex)


def map_shift(before: RunResults, now: RunResults) -> complex:
    """The shift from the earlier map to the later. Raises InputError if their welds differ."""
    shifts = [now.layout.datum - before.layout.datum]
    if not (before.job.datum and now.job.datum):  # where a run started may be anywhere
        shifts.insert(0, 0j)
    old = _weld_points(before)
    new = _weld_points(now)
    offsets = [np.abs(now.layout.locate(old + shift, MAP_TOLERANCE).offset) for shift in shifts]
    best = int(np.argmin([each.clip(0, MAP_TOLERANCE).sum().round(6) for each in offsets]))
    shared = np.isfinite(offsets[best]).sum()
    if not shared or shared < min(len(old), len(new)) / 2:
        raise InputError(
            before.store.folder,
            "its welds are not where this run's are; give both jobs the same datum, with --job",
        )
    return shifts[best]


def _carry_places(
    places: Points, source: RunResults, target: RunResults, shift: complex
) -> tuple[Points, FloatArray]:
    """Places of one map on the other, and how far each is from anything that both maps have.

    Junctions that both maps have are anchors: each place moves as those near it do.
    """
    site = target.layout.site
    old = _junctions(source)
    new = _junctions(target)
    one, other = pairs_within(old + shift, new, MAP_TOLERANCE, site)
    errors = site.wrap_offset(new[other] - old[one] - shift)
    best = argmin_by_group(one, np.abs(errors))
    anchors = old[one[best]]
    errors = errors[best]

    place, anchor = pairs_within(places, anchors, ANCHOR_RADIUS, site)
    away = np.abs(site.wrap_offset(places[place] - anchors[anchor]))
    weights = (away + 0.01) ** -2
    weight_sums = np.full(len(places), 1e-9)
    error_sums = np.zeros(len(places), complex)
    np.add.at(weight_sums, place, weights)
    np.add.at(error_sums, place, errors[anchor] * weights)
    from_anchor = np.abs(site.wrap_offset(places - source.layout.datum))
    np.minimum.at(from_anchor, place, away)
    return places + shift + error_sums / weight_sums, from_anchor


def carry_welds(source: RunResults, target: RunResults, shift: complex) -> dict[str, str]:
    """For the name of each weld of `target` that `source` has too, its name there."""
    welds = target.layout.welds
    anchors = np.concatenate([[], *(weld.anchors for weld in welds)])
    carried, _ = _carry_places(anchors, target, source, -shift)
    names = source.layout.welds_through(carried, MAP_TOLERANCE)
    return {weld.name: name for weld, name in zip(welds, names, strict=True) if name}


def carry_findings(source: RunResults, target: RunResults, shift: complex) -> CarriedFindings:
    """Places the findings of `source` on the map of `target`, each beside its weld as it was."""
    findings = source.findings
    welds = {weld.name: weld for weld in source.layout.welds}
    directions = np.array(
        [welds[each.weld].direction(each.distance) if each.weld else 1 for each in findings],
        complex,
    )
    offsets = 1j * directions * np.array([each.offset or 0 for each in findings])
    places = np.array([each.place for each in findings], complex)
    on_weld, from_anchor = _carry_places(places - offsets, source, target, shift)
    located = target.layout.locate(on_weld, MAP_TOLERANCE)
    for n, finding in enumerate(findings):
        if located.weld[n] < 0 or not finding.weld:
            continue
        # Across a weld, the other map's line is what counts.
        weld = target.layout.welds[located.weld[n]]
        distance = located.distance[n]
        if abs((weld.direction(distance) / directions[n]).real) > MIN_PARALLEL:
            to_line = target.layout.site.wrap_offset(weld.at(distance) - on_weld[n]) / directions[n]
            on_weld[n] += 1j * directions[n] * to_line.imag
    uncertainties = np.minimum(MIN_UNCERTAINTY + DRIFT * from_anchor, MAX_UNCERTAINTY)
    return CarriedFindings(on_weld + offsets, directions, uncertainties)
