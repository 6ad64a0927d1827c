"""The expert's reading of logs: from the paged service along its failed calls, to a log that owns up."""

import re
from collections import Counter
from typing import NamedTuple

from oncall_env.common.protocol import Observation, Play
from oncall_env.faults.reading import find, read_log
from oncall_env.faults.triage.common.service_faults import CRASHES, FAILURES, TIMEOUTS, ServiceFault

_LINES = 40
_BLAME = re.compile(r'(?:call to |upstream: ")([\w-]+)')
_MOST_READS = 7


class LogSurvey(NamedTuple):
    service: str  # the last whose log was read
    service_fault: ServiceFault | None


def take_survey(first: Observation, earlier: LogSurvey | None = None) -> Play[LogSurvey]:
    paged = find(r"service=(\S+)", first.task_description)
    trail, read = [paged], set[str]()
    while trail and len(read) < _MOST_READS:
        service = trail.pop()
        read.add(service)
        log = yield from read_log(service, _LINES)
        for service_fault in (*CRASHES, *FAILURES, *TIMEOUTS):
            if re.search(service_fault.sign, log):
                return LogSurvey(service, service_fault)
        blamed = Counter(name for name in _BLAME.findall(log) if name in first.available_services)
        trail += [name for name, _ in reversed(blamed.most_common()) if name not in read]
    return LogSurvey(paged, None)
