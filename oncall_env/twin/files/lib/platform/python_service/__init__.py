"""What each of the host's Python builds runs, in a guest. It does what the Node.js service does."""

import base64
import importlib
import json
import os
import time
from typing import Any

from .config import Config
from .service import Service


class Entry:
    """A build's module passes its build, which says what kind of service it is."""

    def __init__(self, encoded: str) -> None:
        self._build: dict[str, Any] = json.loads(base64.b64decode(encoded))

    def address(self) -> str:
        """For gunicorn's config, which would show an error without its traceback."""
        try:
            return "{}:{}".format(*Config(os.environ["APP_CONFIG"], self._build).listen or ())
        except Exception:
            return "127.0.0.1:0"  # loading the application, which comes before any bind, fails likewise

    def create_app(self) -> Service:
        for name, version in self._build["requires"]:
            module = importlib.import_module(name)
            if module.__version__.split(".")[0] != version.split(".")[0]:
                raise ImportError(f"cannot import name 'compat' from '{name}' ({module.__file__})")
        service = Service(self._build, os.environ["APP_CONFIG"])
        service.start()
        return service

    def work(self) -> None:
        """For a service that listens on no port."""
        self.create_app()
        os.system("systemd-notify --ready")
        while True:
            time.sleep(3600)
