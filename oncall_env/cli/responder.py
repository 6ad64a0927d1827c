"""Serve the responder, or look through its incidents."""

import argparse
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oncall_env.causes import Cause
from oncall_env.cli.choices import positive
from oncall_env.cli.failures import Refusal

if TYPE_CHECKING:
    from oncall_env.common.settings import ResponderSettings

_STATUSES = ["proposed", "awaiting_approval", "approved", "resolved", "escalated"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, dest="command")
    serve = commands.add_parser("serve", help="the API, the webhook and the console", allow_abbrev=False)
    serve.add_argument("--host", default="127.0.0.1", help="any other than loopback needs ONCALL_API_KEY")
    serve.add_argument("--port", type=_port, default=8000)
    serve.add_argument("--logs", type=Path, metavar="DIR", help="that are read when an alert fires")
    serve.add_argument("--baseline", type=Path, metavar="DIR", help="the same logs from a healthy time")
    serve.add_argument("--runbooks", type=Path, metavar="DIR", help="your own, in Markdown")
    serve.set_defaults(act=_serve)

    history = commands.add_parser("history", help="past incidents, or one's postmortem", allow_abbrev=False)
    history.add_argument("id", nargs="?", type=positive)
    history.add_argument("--status", choices=_STATUSES)
    history.add_argument("--service")
    history.add_argument("--limit", type=positive, default=20)
    history.add_argument("--json", action="store_true")
    history.set_defaults(act=_history)

    resolve = commands.add_parser("resolve", help="close an incident", allow_abbrev=False)
    resolve.add_argument("id", type=positive)
    resolve.add_argument("--cause", choices=list(map(str, Cause)), help="later incidents like it get this")
    resolve.set_defaults(act=_resolve)


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port")
    return int(text)


def run(arguments: argparse.Namespace) -> int:
    arguments.act(arguments)
    return 0


def settings_from(**flags: Any) -> "ResponderSettings":
    from oncall_env.common.settings import ResponderSettings

    return ResponderSettings(**{name: value for name, value in flags.items() if value is not None})


def _serve(arguments: argparse.Namespace) -> None:
    import uvicorn

    from oncall_env.http.guard import is_loopback

    settings = settings_from(logs=arguments.logs, baseline=arguments.baseline, runbooks=arguments.runbooks)
    if not (settings.api_key or is_loopback(arguments.host)):
        raise Refusal(
            f"set ONCALL_API_KEY to serve on {arguments.host!r}: whoever reaches it can approve fixes"
        )

    from oncall_env.responder.assembly import triage_from
    from oncall_env.responder.service.app import create_app
    from oncall_env.responder.service.responder import Responder

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises it again once it has shut down
    app = create_app(Responder(settings, triage_from(settings)))
    uvicorn.run(app, host=arguments.host, port=arguments.port, access_log=False, timeout_graceful_shutdown=5)


def _history(arguments: argparse.Namespace) -> None:
    from oncall_env.responder.store import incidents, views
    from oncall_env.responder.store.database import Database

    with incidents.up_to_date(Database(settings_from())) as now:
        if arguments.id:
            one = views.incident_view(now.session, incidents.find(now, arguments.id))
            text = one.model_dump_json(indent=2) if arguments.json else one.postmortem
        else:
            limit, service = min(arguments.limit, incidents.MOST_IDS), (arguments.service or "").lower()
            page = views.incident_page(now.session, limit, status=arguments.status, service=service)
            lines = [f"{each.opened_at:%Y-%m-%d %H:%M} {each.headline}" for each in page.items]
            text = page.model_dump_json(indent=2) if arguments.json else "\n".join(lines) or "No incidents."
    print(text)


def _resolve(arguments: argparse.Namespace) -> None:
    from oncall_env.responder.store import incidents, views
    from oncall_env.responder.store.database import Database

    cause = Cause(arguments.cause) if arguments.cause else None
    with incidents.up_to_date(Database(settings_from())) as now:
        incidents.resolve(
            now, row := incidents.find(now, arguments.id), "a person said so", cause, "operator"
        )
        incident = views.incident_view(now.session, row)
    print(incident.headline)
