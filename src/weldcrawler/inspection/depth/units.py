"""Reads units of length as options and files spell them, and guesses a missing one."""

from __future__ import annotations

import re

from weldcrawler.core.errors import InputError

UNITS = {"m": 1000.0, "cm": 10.0, "mm": 1.0, "um": 0.001, "nm": 1e-6, "in": 25.4}  # mm in each
LIKELY_UNITS = "m", "mm", "um"
# mm. Each range is under a thousandfold, so at most one of the guesses fits it.
WELD_EXTENT = 15, 3000  # from one end of a scan to the other
WELD_RELIEF = 0.1, 90  # from its lowest point to its highest
_SPELLINGS = {
    "um": r"[u\u00b5\u03bc\ufffd]m|microns?|micromet(?:er|re)s?",  # U+FFFD: a µ that was not UTF-8
    "mm": r"mm|millimet(?:er|re)s?",
    "cm": r"cm|centimet(?:er|re)s?",
    "nm": r"nm",
    "m": r"m|met(?:er|re)s?",
    "in": r"inch(?:es)?|in(?! \w)",
}
UNIT = rf"(?<![^\W_])(?<!\ufffd)(?:{'|'.join(_SPELLINGS.values())})\b"  # a pattern for any of them


def unit_named(text: str) -> str | None:
    """The key of UNITS that `text` spells."""
    spelt = (name for name, pattern in _SPELLINGS.items() if re.fullmatch(pattern, text, re.I))
    return next(spelt, None)


def stated_unit(header: str) -> str | None:
    """The unit of the depths, from a header line such as `units: mm` or `Z unit,um`."""
    pattern = rf"(?<![a-z])(?<![xy][ _-])units?\W+?(?:in )?({UNIT})"
    found = {unit_named(text) for text in re.findall(pattern, header, re.I)}
    return found.pop() if len(found) == 1 else None


def millimetres(units: str) -> float:
    """The millimetres in one unit, which is given by its name or as a number of millimetres."""
    try:
        scale = UNITS.get(unit_named(units.strip()) or "") or float(units.removesuffix("mm"))
    except ValueError:
        scale = 0
    if not 1e-6 <= scale <= 1e4:
        raise InputError("units", f"{units} is not one of {', '.join(UNITS)}, or a number of mm")
    return scale


def guess_unit(size: float, sizes: tuple[float, float], what: str, option: str = "--units") -> str:
    """The unit in which `size` falls within `sizes`, a range in mm."""
    for unit in LIKELY_UNITS:
        if sizes[0] <= size * UNITS[unit] <= sizes[1]:
            return unit
    raise InputError(
        "units", f"its {what} of {size:.3g} is no weld's in m, mm or um; give {option}"
    )
