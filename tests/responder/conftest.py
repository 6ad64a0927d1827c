import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
from fastapi.testclient import TestClient

from oncall_env.common.settings import ResponderSettings
from oncall_env.responder.assembly import users_library
from oncall_env.responder.service.app import create_app
from oncall_env.responder.service.responder import Responder
from oncall_env.responder.triage.diagnosis import Diagnosis
from oncall_env.responder.triage.graph import Triage
from tests.servers import free_port, program


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    return users_library(ResponderSettings(_env_file=None, responder_home=tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def triage(library):
    return Triage(Diagnosis(library))


@pytest.fixture(scope="session")
def postgresql():
    """A server of our own. It will not run as root."""
    initdb = Path(program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))))
    owner, port = {"user": "postgres"} if os.getuid() == 0 else {}, free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        options = ["--no-sync", "--auth=trust", "--username=oncall", "--encoding=UTF8", "--no-locale"]
        subprocess.run([initdb, *options, "data"], cwd=folder, check=True, capture_output=True, **owner)
        command = [initdb.with_name("postgres"), "-FD", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL, **owner) as server:
            url = f"postgres://oncall@127.0.0.1:{port}"
            while server.poll() is None:
                with suppress(psycopg.OperationalError), psycopg.connect(f"{url}/postgres"):
                    break
                time.sleep(0.05)
            yield url
            server.send_signal(2)  # without waiting for its clients


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    if request.param == "sqlite":
        return None
    server, name = request.getfixturevalue("postgresql"), f"test_{uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


@pytest.fixture
def serve(triage, database_url, scratch):
    """Starts the service, in process. Each call is a restart, with the settings given."""
    responders = []

    def serve(**settings):
        settings = ResponderSettings(responder_home=scratch / "home", DATABASE_URL=database_url, **settings)
        responders.append(Responder(settings, triage))
        http = TestClient(create_app(responders[-1], console=False), base_url="http://localhost")
        http.database = responders[-1].database
        return http

    yield serve
    for each in responders:
        each.database.engine.dispose()
