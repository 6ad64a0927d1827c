"""The shop's public address. A request to it is handled as any user's does."""

from http import HTTPStatus

from oncall_env.cluster import traces
from oncall_env.cluster.links import CallResult
from oncall_env.cluster.monitoring.web import Answer
from oncall_env.cluster.world import Cluster


def visit(cluster: Cluster, visitor: str) -> Answer:
    """`visitor` tells apart several requests in one second."""
    attempt = traces.request_at(cluster.frames[-1].state, cluster.flow, cluster.now, visitor).user
    answered = attempt.span if attempt.result in (CallResult.OK, CallResult.ERROR) else None
    status = HTTPStatus(answered.status if answered else attempt.result.status)
    title = cluster.plan.domain if status is HTTPStatus.OK else f"{status.value} {status.phrase}"
    page = f"<html>\n<head><title>{title}</title></head>\n<body><h1>{title}</h1></body>\n</html>\n"
    seconds = attempt.end - attempt.start
    return Answer(status.value, page, "text/html", is_report=True, seconds=seconds, server="nginx")
