"""Following a failure from the page to the program where it begins."""

import re
from urllib.parse import urlsplit

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.fault import Plan
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.settings.expert import client_rules, limits, mismatches, proxy, refusals
from oncall_env.faults.host.settings.expert.subjects import POSTGRES, REDIS, read_subject
from oncall_env.faults.host.settings.symptoms import FAILURE
from oncall_env.faults.reading import Stumped, read_log, require, run

_LONGEST_CHAIN = 3  # of services that call each other


def investigate(survey: Survey) -> Play[Plan]:
    if survey.proxy.name in survey.down:
        return (yield from proxy.why_it_cannot_start(survey))
    for name in (each for each in (POSTGRES, REDIS) if each in survey.down):
        failure = yield from read_log(name, 15)
        if lines := re.findall(r"line (\d+) of configuration file \S+pg_hba", failure):
            return (yield from client_rules.mend_syntax(survey, int(lines[-1])))
        return (yield from refusals.why_it_cannot_start((yield from read_subject(survey, name)), failure))
    if survey.failing and not _last_error(survey.latest_run):
        return (yield from proxy.which_limit(survey))
    return (yield from _along_the_calls(survey))


def _last_error(log: str) -> str:
    """A service that only health checks reach only warns of its dependency, and fails no request."""
    return "".join(re.findall(rf"(?:{FAILURE}|\b(?=(?:postgres|redis): |[\w-]+: HTTP 5))(.*)", log)[-1:])


def _along_the_calls(survey: Survey) -> Play[Plan]:
    name, log, called_on = survey.app, survey.latest_run, ""
    for _ in range(_LONGEST_CHAIN):
        error = _last_error(log)
        if not error and name not in (survey.app, *survey.down):  # it may only warn of another backend
            error = "".join(re.findall(r"\b[a-z]+-[a-z]+: .*", log)[-1:])
        require(error or name in survey.down)
        service = yield from read_subject(survey, name)
        if not error:
            return (yield from refusals.why_it_cannot_start(service, log, called_on))
        values, (label, _, detail) = service.sheet.values, error.partition(": ")
        backends = {
            text: key.partition(".")[0] for key, text in values.items() if re.match(r"upstream\d?\.name", key)
        }
        section = {"postgres": "database", "redis": "cache", **backends}.get(label, "")
        if label in backends and (label in survey.down or detail.startswith("HTTP 5")):
            name, called_on = label, str(urlsplit(values[f"{section}.url"]).port)
            log = (yield from run(f"journalctl -u {name} -n 15 -o cat")).rpartition(
                f"Starting {name}.service"
            )[2]
        elif plan := (yield from refusals.slip(service)):
            return plan
        elif survey.serving:
            return (yield from limits.which_limit(service, section, error))
        elif label == "session store":
            return (yield from refusals.move(service, "sessions.directory"))
        else:
            require(section)
            return (yield from mismatches.why_the_call_fails(service, section, detail))
    raise Stumped(name)
