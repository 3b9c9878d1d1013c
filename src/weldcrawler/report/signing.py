"""Signs a run's report, and keeps the signed revision."""

from __future__ import annotations

import tempfile
from contextlib import ExitStack
from pathlib import Path

from weldcrawler.core.errors import InputError
from weldcrawler.findings.review_request import check_name, check_text
from weldcrawler.findings.run_results import InspectionStatus
from weldcrawler.findings.signature import Signature, sha256_of
from weldcrawler.record import database
from weldcrawler.record.disk import open_replacement, sync_names
from weldcrawler.record.store import RunRecord
from weldcrawler.report.content import ReportContent
from weldcrawler.report.files import REPORT_PDF, copy_files, earlier_run, tidy_run, write_files

SIGNED_FOLDER = "signed"  # in the run's folder
STATEMENT_FILE = "signed.json"


def revision_folder(run: Path, revision: int) -> Path:
    return run / SIGNED_FOLDER / f"revision-{revision}"


def _check_ready(content: ReportContent, seen: int | None) -> None:
    folder = content.store.folder
    if content.unreviewed:
        cause = f"{content.unreviewed} of its {len(content.findings)} findings are undecided"
        raise InputError(folder, f"{cause}; decide them first, with `crawler review`")
    if content.status == InspectionStatus.NOT_INSPECTED:
        raise InputError(folder, "no weld was inspected, so there is nothing to sign")
    if seen not in (None, content.log.last):
        raise InputError(folder, "it has just been changed; look at it, and sign again")


def _is_repeat(signature: Signature, earlier: Signature) -> bool:
    return earlier._replace(date=signature.date) == signature


def sign_report(
    folder: Path,
    name: str,
    qualification: str | None = None,
    pdf: bool = False,
    seen: int | None = None,
    since: Path | None = None,
) -> Signature:
    """Signs a run as it is now, and keeps its report in a folder of that revision.

    The qualification is the job's by default, unless the job names another inspector. `seen` is the
    last entry of the review log that the signer was shown, and `since` a run to compare with.
    """
    check_name(name)
    check_text("qualification", qualification or "")
    name = name.strip()
    with ExitStack() as stack:
        store = stack.enter_context(RunRecord(folder))
        draft = Path(stack.enter_context(tempfile.TemporaryDirectory(".part", ".signing", folder)))
        store.upgrade()
        with store.snapshot():
            changes = store.outside_changes()
            content = ReportContent(store)
            _check_ready(content, seen)
            if qualification is None:
                is_inspector = content.job.inspector.strip().casefold() in ("", name.casefold())
                qualification = content.job.qualification if is_inspector else ""
            signature = Signature(
                content.revision,
                name,
                qualification.strip(),
                database.now_iso(),
                sha256_of(content.statement),
                content.log.last,
            )
            same = (each for each in content.signatures if _is_repeat(signature, each))
            if earlier_signature := next(same, None):
                signature = earlier_signature
            else:
                content.signatures.append(signature)
            kept = revision_folder(folder, signature.revision)
            pdf = pdf or (kept / REPORT_PDF).exists()  # which must gain this signature too
            earlier = earlier_run(content, stack, since)
            write_files(content, earlier, draft, pdf)
            report_files = [kept / file.name for file in draft.iterdir()]
            with open_replacement(draft / STATEMENT_FILE) as file:
                file.write(content.statement)
        _commit(store, changes, signature, draft)
        copy_files(report_files, folder)
        tidy_run(folder, earlier, folder, new_since=bool(since))
    return signature


def _commit(store: RunRecord, changes: int, signature: Signature, draft: Path) -> None:
    """Stores the signature once its files are in place, unless the record has changed meanwhile."""
    kept = revision_folder(store.folder, signature.revision)
    with store.transaction() as connection:
        if store.outside_changes() != changes:
            raise InputError(store.folder, "it was changed while it was being signed; sign again")
        kept.mkdir(parents=True, exist_ok=True)
        for file in draft.iterdir():
            file.replace(kept / file.name)
        sync_names(kept)
        if signature not in store.signatures():
            database.insert(connection, "signatures", signature._asdict())
