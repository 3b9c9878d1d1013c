"""What the trade calls each label: the imperfection's name and number in ISO 6520-1."""

from __future__ import annotations

from typing import NamedTuple

from weldcrawler.inspection.class_names import normalised_class_name


class Imperfection(NamedTuple):
    name: str
    number: str | None  # None for a label that the standard has no one number for


IMPERFECTIONS = {
    # Photos
    "crack": Imperfection("crack", "100"),
    "porosity": Imperfection("surface pore", "2017"),
    "spatter": Imperfection("spatter", "602"),
    "excess_reinforcement": Imperfection("excess weld metal", "502"),
    "bad_weld": Imperfection("irregular bead to look at", "500"),  # the group "imperfect shape"
    # Radiographs
    "pore": Imperfection("gas pore", "2011"),
    "hollow_bead": Imperfection("elongated cavity", "2015"),
    "slag_inclusion": Imperfection("slag inclusion", "301"),
    "tungsten_inclusion": Imperfection("tungsten inclusion", "3041"),
    "lack_of_fusion": Imperfection("lack of fusion", "401"),
    "lack_of_penetration": Imperfection("incomplete penetration", "402"),
    "undercut": Imperfection("undercut", "501"),
    "overlap": Imperfection("overlap", "506"),
    "broken_arc": Imperfection("poor restart", "517"),
}


def imperfection(label: str) -> Imperfection:
    """The name and number for a label. A user's own class keeps its name, and has no number."""
    unknown = Imperfection(label.replace("_", " "), None)
    return IMPERFECTIONS.get(normalised_class_name(label), unknown)
