"""The lines in the two text files are model-written. In one, «» marks each made-up secret."""

import base64
import json
import re
import tarfile
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncall_env.causes import Cause
from oncall_env.responder.knowledge.runbooks import SHIPPED
from oncall_env.responder.masking import MASK, masked
from oncall_env.responder.reading.files import LONGEST_LINE, pasted
from oncall_env.responder.reading.levels import Level
from oncall_env.responder.reading.records import read_records
from oncall_env.responder.store.tables import IncidentRow
from oncall_env.responder.triage.report import LONGEST_ALERT
from oncall_env.responder.triage.state import Case
from tests.responder.samples import HEAP, lines, logs, request
from tests.sweeps import sampled

MARKED, INNOCENT = (
    Path(__file__).with_name(f"{name}_lines.txt").read_text(encoding="utf-8").splitlines()
    for name in ("secret", "innocent")
)
WRAPPERS = {
    "bare": str,
    "json": lambda line: json.dumps({"level": "error", "msg": line}),
    "docker": lambda line: json.dumps({"log": json.dumps({"level": "error", "msg": line}) + "\n"}),
    "url": lambda line: f"ERROR GET /report?text={quote(line)} 500",
}

only_sqlite = pytest.mark.parametrize("database_url", [None])


def unmarked(line):
    return re.sub("[«»]", "", line)


def shows_a_secret(marked, shown):
    """Any four characters in a row of one, unless the rest of the line has them too."""
    rest = re.sub("«.*?»", MASK, marked)
    pieces = (each[n : n + 4] for each in re.findall("«(.*?)»", marked) for n in range(len(each) - 3))
    return any(piece in shown and piece not in rest for piece in pieces)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_no_part_of_a_secret_is_left(wrapper):
    shown = {line: masked(WRAPPERS[wrapper](unmarked(line))) for line in MARKED}
    assert [text for line, text in shown.items() if MASK not in text or shows_a_secret(line, text)] == []


@pytest.mark.parametrize("wrapper", ["bare", "json", "docker"])
def test_an_innocent_line_stays_as_it_is(wrapper):
    wrapped = list(map(WRAPPERS[wrapper], INNOCENT))
    assert [masked(line) for line in wrapped if masked(line) != line] == []


def test_a_backslash_ends_a_value_only_inside_a_string():
    assert masked(r"password=ab\ncd x") == f"password={MASK} x"
    assert masked(r'"password=abcd\nnext"') == rf'"password={MASK}\nnext"'


def test_masked_json_is_still_read_as_json():
    wrapped = [
        json.dumps({"msg": unmarked(line), "level": "warn", "pin": 4829, "app": "x"}) for line in MARKED
    ]
    records = list(read_records([pasted(wrapped)], pytest.fail))
    assert [each.text for each in records if each.service != "x" or each.level < Level.WARN] == []
    assert len(records) == len(MARKED)


def test_the_shipped_runbooks_stay_as_they_are():
    texts = [file.read_text(encoding="utf-8") for file in SHIPPED.iterdir()]
    assert list(map(masked, texts)) == texts


def test_real_logs_lose_only_their_tokens(reference_data):
    texts = [file.read_text(encoding="utf-8") for file in (reference_data / "logs").glob("*.log")]
    with tarfile.open(reference_data / "incidents" / "trainticket.tar.xz") as archive:
        texts += [archive.extractfile(each).read().decode() for each in archive if each.isfile()]
    found = [line for text in texts for line in text.splitlines()]
    assert len(found) > 20_000
    assert [line for line in found if masked(line) != re.sub(r"eyJ[\w.-]+", MASK, line)] == []


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(re.findall(r"\w+|\W", unmarked(" ".join(MARKED)))), max_size=40))
def test_masking_again_changes_nothing(pieces):
    once = masked("".join(pieces))
    assert masked(once) == once


@pytest.mark.parametrize(
    "unit", sampled(["key=", "token ", "://a:", "\\", "%25", 'password="', "curl ", "eyJa-", "auth={"], 4)
)
def test_a_secret_is_found_at_the_end_of_a_long_hostile_line(unit):
    assert "S3cr3t" not in masked(f"{unit * (LONGEST_LINE // len(unit))}\npassword=S3cr3t")


@pytest.mark.parametrize(
    "line",
    [
        *(f"ERROR {'x ' * (cut // 2 - 15)}postgres://app:{'s3cr3t' * 9}@db" for cut in (600, 1000, 2000)),
        json.dumps({"level": "error", "env": [{"name": "DB_PASSWORD", "value": "S3cr3t"}]}),
        json.dumps({"level": "error", "command": {"name": "auth", "args": ["S3cr3t"]}}),
        json.dumps({"level": "error", "service": "https://app:S3cr3t@shop", "msg": HEAP}),
        'level=error msg="login with password=\\"a S3cr3t\\" failed"',
        "ERROR no connection, password=ERROR-10:00:00-S3cr3t",
        f"ERROR could not handle {base64.b64encode(b'password=S3cr3t').decode()}",
    ],
)
def test_cutting_or_parsing_a_line_frees_no_secret(triage, line):
    report = triage(Case("x", [pasted([line] * 5)]))
    assert report.evidence
    assert "s3cr" not in report.model_dump_json().lower()


def test_an_ordinary_line_is_masked_when_it_becomes_evidence(triage):
    usual = lines("working", 60, "INFO")
    quiet = lines("login failed with password=S3cr3t", 50, "INFO")
    report = triage(Case("x", logs(shop=usual + quiet), logs(shop=usual)))
    assert MASK in report.evidence[0].text
    assert "S3cr3t" not in report.model_dump_json()


def everything_in(http, folder):
    stored = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    return (http.get("/api/incidents").text + http.get("/audit/log").text + stored.decode("latin-1")).lower()


@only_sqlite
def test_no_way_into_the_service_stores_a_secret(serve, scratch):
    http, secret = serve(), "redis://app:S3cr3tS3cr3t@cache"
    annotations = {"summary": secret, "description": f"{'x' * (LONGEST_ALERT - 125)} {secret * 9}"}
    alert = {"labels": {"alertname": secret, "job": secret}, "annotations": annotations}
    http.post("/webhook/alertmanager", json={"alerts": [alert]}).raise_for_status()
    for approved in (True, False):
        body = request(f"{HEAP} {secret}", raw_alert=f"checkout: {secret}")
        incident = http.post("/api/incidents/triage", json=body).json()
        decision = {
            "incident_id": incident["id"],
            "approved": approved,
            "approver": secret,
            "comment": secret,
        }
        http.post("/approval/callback", json=decision).raise_for_status()
    assert "s3cr" not in everything_in(http, scratch)


@only_sqlite
def test_the_reference_secrets_are_stored_nowhere(serve, scratch, reference_data):
    http = serve()
    for line in (reference_data / "failing" / "secrets.txt").read_text(encoding="utf-8").splitlines():
        incident = http.post("/api/incidents/triage", json={"raw_alert": line, "raw_logs": [line] * 5}).json()
        assert MASK in incident["evidence"][0]["text"]
    assert "madeup" not in everything_in(http, scratch)


@only_sqlite
def test_a_secret_in_an_old_precedent_does_not_spread(serve):
    http = serve()
    http.post("/api/incidents/triage", json=request("the widget wobbles")).raise_for_status()
    with http.database.transaction() as now:
        row = now.session.get(IncidentRow, 1)
        row.signature, row.confirmed_cause = "the widget wobbles, dbPass=horsefly", Cause.BAD_CONFIG
    later = http.post("/api/incidents/triage", json=request("the widget wobbles, dbPass=horsefly"))
    assert (later.json()["error_type"], "horsefly" in later.text) == ("bad_config", False)


@only_sqlite
@pytest.mark.parametrize("service", ["checkout", "auth-token", "secret", "reset-password", "api-key"])
def test_the_audit_trail_keeps_its_own_words(serve, service):
    incident = serve().post("/api/incidents/triage", json=request(service=service)).json()
    triaged, proposed = (each["detail"] for each in incident["timeline"][:2])
    assert triaged.startswith(f"{service}: out_of_memory")
    assert proposed.splitlines()[1:] == incident["remediation"]["commands"] != []
    assert MASK not in incident["postmortem"]
