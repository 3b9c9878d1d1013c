"""An inspector's signature, and the statement that it is for."""

from __future__ import annotations

import hashlib
import json
from typing import Any, NamedTuple

from weldcrawler.findings.finding import Finding
from weldcrawler.findings.verdicts import WeldVerdict


class Signature(NamedTuple):
    """Who signed which revision of a run's report, and when."""

    revision: int
    name: str
    qualification: str
    date: str
    sha256: str  # of the statement
    last_review: int  # the number of the review log's last entry at that time

    def record(self) -> dict[str, Any]:
        """The signature as JSON."""
        return {name: value for name, value in self._asdict().items() if name != "last_review"}


def sha256_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def statement(
    record_sha256: str, verdicts: dict[str, WeldVerdict], findings: list[Finding]
) -> bytes:
    """What is signed, as JSON: the whole record, and the conclusions that were drawn from it.

    A signature holds only while these bytes are the same, so their layout must stay.
    """
    signed = {
        "record_sha256": record_sha256,
        "welds": {name: each.verdict for name, each in verdicts.items()},
        "findings": {each.id: [each.weld, each.label, each.state] for each in findings},
    }
    return json.dumps(signed, sort_keys=True).encode()
