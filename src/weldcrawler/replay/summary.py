"""A replay's result in a few lines."""

from __future__ import annotations

from typing import Any

SHOWN = 20  # stretches


def _stretch(one: dict[str, Any]) -> str:
    places = [f"({at[0]:.2f}, {at[1]:.2f})" for at in (one["start_m"], one["end_m"]) if at]
    where = f", at {' to '.join(dict.fromkeys(places))} m" if places else ""
    return f"  {one['start_s']:.1f} to {one['end_s']:.1f} s{where}: {one['kind']}: {one['what']}"


def describe(result: dict[str, Any]) -> str:
    lines = ["{file}: {duration_s:.1f} s, {frames} frames, a seam in {found}".format_map(result)]
    if result["truncated"]:
        lines.append("the bag is truncated: this is only the part that it holds")
    ends = [f"{side} {outcome}" for side, outcome in result["outcome"].items() if outcome]
    if ends:
        lines.append(f"outcome: {', '.join(ends)}")
    compared = ", ".join(name for name, c in result["compared"].items() if c["compared"])
    if result["stretches"]:
        lines.append(f"stretches that differ from the recording: {result['stretches']}")
        lines += map(_stretch, result["differences"][:SHOWN])
        if result["stretches"] > SHOWN:
            lines.append("  and more: see --json")
    elif compared:
        lines.append(f"the same as the recording in {compared}")
    else:
        lines.append("the bag holds no recorded results to compare with")
    return "\n".join(lines)
