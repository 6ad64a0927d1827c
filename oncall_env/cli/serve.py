"""Serve the environment over HTTP and WebSocket."""

import argparse
import gc
import signal
import socket
import sys

from oncall_env.cli.choices import add_twin_argument, positive
from oncall_env.evaluation.transports import on_twin

_GRACE_SECONDS = 5  # for steps in progress, when the server is told to stop


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", help="default: ONCALL_HOST, or 127.0.0.1")
    parser.add_argument("--port", type=int, help="default: ONCALL_PORT, or 7860")
    parser.add_argument(
        "--workers", type=positive, metavar="N", help="default: ONCALL_WORKERS, or the cores, at most four"
    )
    parser.add_argument("--no-web", dest="web", action="store_false", default=None, help="serve only the API")
    add_twin_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from oncall_env.common.settings import ServerSettings
    from oncall_env.env.workers.pool import POOL

    flags = {name: getattr(arguments, name) for name in ("host", "port", "workers", "web")}
    settings = ServerSettings(**{name: value for name, value in flags.items() if value is not None})
    if arguments.twin:
        on_twin()  # a machine that cannot run it says so before the slow imports
    else:
        POOL.fill(settings.workers)  # they start while this process imports OpenEnv

    import uvicorn

    from oncall_env.server.app import create_app

    # uvicorn raises the signal again once it has shut down, which would make the exit status a failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    app = create_app(settings, twin=arguments.twin)
    # Or each full collection would walk all that was imported, and hold up every session meanwhile.
    gc.freeze()
    config = uvicorn.Config(
        app,
        access_log=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        ws_max_size=settings.max_request_bytes,
        ws_ping_timeout=None,  # a client that waits for its model answers no ping
        ws_per_message_deflate=False,  # compressing a reply costs more than making it
    )
    ports = dict.fromkeys(port for port in (settings.port, settings.second_port) if port is not None)
    sockets = [uvicorn.Config(app, settings.host, port, log_config=None).bind_socket() for port in ports]
    for each in sockets:
        # asyncio sets this only on sockets that it made. Without it, a reply can wait 40 ms.
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        each.listen()  # the address has been announced, so a caller must wait and not be refused
    uvicorn.Server(config).run(sockets)
    return 0
