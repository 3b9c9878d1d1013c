"""Decide on a run's findings and welds. With RUN alone, this opens the review workbench.

The model's output and all reviews are kept.
"""

from __future__ import annotations

import argparse
import signal
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weldcrawler.cli import batch, options
from weldcrawler.core.errors import InputError

if TYPE_CHECKING:
    from weldcrawler.record.reviewing import ReviewSession

INTERMIXED = True  # options may come between the words, although some of those are optional
FINDING_ACTIONS = "confirm", "dismiss", "repaired", "comment"
WELD_ACTIONS = "accept", "reject"
PORTS = range(8643, 8663)  # after that of the operator's page


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="the run's folder")
    text = "a finding's number, a weld's name, or A1 for an attachment; several as 3,4,9; or `new`"
    add("ids", nargs="?", metavar="ID", help=text)
    text = "accept and reject are for welds, and remove is for attachments"
    actions = *FINDING_ACTIONS, *WELD_ACTIONS, "remove"
    add("action", nargs="?", type=str.lower, choices=actions, help=text)
    add("comment", nargs="?", default="", help="text to keep with it")
    add("--by", metavar="NAME", help="the reviewer (default: the job's inspector, or your login)")
    options.add_json(parser)
    between = options.between
    add = parser.add_argument_group("a flaw that the model missed: `new confirm` with").add_argument
    add("--label", help="such as crack or porosity")
    add("--weld", metavar="ID", help="as the report names it")
    add("--at", type=between(-1e4, 1e4), metavar="M", help="its middle's distance along that weld")
    add("--size", type=between(0.2, 500), metavar="MM", help="its greatest length")
    add("--offset", type=between(-59, 59), metavar="MM", help="to the left of the weld's middle")
    add = parser.add_argument_group("the workbench").add_argument
    add("--since", type=Path, metavar="EARLIER_RUN", help="propose that run's decisions")
    add("--host", default="127.0.0.1", help="to listen on; 0.0.0.0 lets other devices in")
    text = f"to listen on (default: the first free one from {PORTS[0]}); 0 for any"
    add("--port", type=between(0, 65535, int), help=text)


def _number(word: str, prefix: str = "") -> int:
    digits = word.strip().upper().removeprefix(prefix)
    if not digits.isdecimal() or len(digits) > 15:
        raise InputError("ID", f"{word!r:.40} is not a number such as {prefix}3")
    return int(digits)


def _new_finding(args: argparse.Namespace, session: ReviewSession) -> dict[str, Any]:
    if args.action != "confirm" or None in (args.label, args.weld, args.at, args.size):
        raise InputError("new", "give `confirm`, with --label, --weld, --at and --size")
    session.store.place_on_weld(args.weld, args.at)  # which a run with no scale refuses
    size = args.size / 1000
    box = {"along": size, "across": size, "distance": args.at, "offset": (args.offset or 0) / 1000}
    return {"action": "add", "label": args.label, "weld": args.weld, "box": box}


def _targets(args: argparse.Namespace, session: ReviewSession) -> list[dict[str, Any]]:
    """For each thing that the command names, the fields of its request."""
    from weldcrawler.report.last_report import shown_sizes

    if args.ids.lower() == "new" and args.action not in WELD_ACTIONS:
        return [_new_finding(args, session)]
    if {args.label, args.weld, args.at, args.size, args.offset} != {None}:
        raise InputError("ID", "only `new` takes a label, a place or a size")
    words = args.ids.split(",")
    if args.action in WELD_ACTIONS:
        is_one_name = args.ids in [weld.name for weld in session.layout.welds]
        return [{"weld": name.strip()} for name in ([args.ids] if is_one_name else words)]
    if args.action == "remove":
        return [{"attachment": _number(word, "A")} for word in words]
    shown = shown_sizes(session.store)
    return [{"finding": number, "seen_mm": shown.get(number)} for number in map(_number, words)]


def _record(args: argparse.Namespace, session: ReviewSession, fields: dict[str, Any]) -> None:
    """Records one request, and says so."""
    from weldcrawler.findings.finding import find_by_number

    entry = session.submit(**fields)
    done: dict[str, Any] = {"id": fields.get("weld") or f"A{fields.get('attachment')}"}
    subject = done["id"]
    if entry and entry.finding:
        finding = find_by_number(session.findings, entry.finding, args.run)
        done = {"id": finding.id, "label": finding.label}
        subject = f"finding {finding.id} ({', '.join([finding.label, *finding.also])})"
    done |= {"file": str(args.run), "action": args.action}
    options.emit(args, done, f"{subject}: {args.action} is recorded")


def _review(args: argparse.Namespace) -> int:
    from weldcrawler.record.reviewing import ReviewSession
    from weldcrawler.record.store import RunRecord

    if not args.action:
        raise InputError("ID", "give an action after it, such as confirm")
    if args.since:
        raise InputError("--since", "it is for the workbench, so give no ID")
    status = 0
    with RunRecord(args.run) as store:
        session = ReviewSession(store)
        reviewer = options.reviewer(args.by or store.job().inspector)
        common = {"action": args.action, "comment": args.comment, "reviewer": reviewer}
        for target in _targets(args, session):
            try:
                _record(args, session, common | target)
            except InputError as error:
                status = batch.report_bad_file(args, error.source, error.cause)
    return status


def _serve(args: argparse.Namespace) -> int:
    from weldcrawler.console.background_worker import preload_tasks

    preload_tasks()  # which runs beside the imports below
    from weldcrawler.console import access
    from weldcrawler.console.workbench import WorkbenchServer
    from weldcrawler.settings.parameters import load_parameters

    settings = load_parameters(changes={"console.host": args.host}).console
    server = WorkbenchServer(args.run, settings, args.since)
    port = server.start(PORTS if args.port is None else [args.port])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with closing(server), suppress(KeyboardInterrupt):
        url = access.page_url(settings, port)
        token_file = access.token_file(settings)
        if sys.stdout.isatty():
            text = f"open {access.page_url_with_token(settings, port)}\nCtrl-C ends it"
        else:
            text = f"the workbench is at {url}; its token is in {token_file}"
        options.emit(args, {"file": str(args.run), "url": url, "token_file": str(token_file)}, text)
        threading.Event().wait()
    return 0


def run(args: argparse.Namespace) -> int:
    try:
        return _serve(args) if args.ids is None else _review(args)
    except InputError as error:
        return batch.report_bad_file(args, error.source, error.cause)
