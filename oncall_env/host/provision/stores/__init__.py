"""What a healthy host keeps in PostgreSQL and Redis: a job queue, and on a deep host a schema with a past."""

from oncall_env.common.rng import Streams
from oncall_env.host.machine import Host
from oncall_env.host.provision.stores import chores, guide, job_queue, schema
from oncall_env.host.site import Role


def install(host: Host, streams: Streams, *, is_deep: bool) -> None:
    """Once the services and the approved jobs run, and the notes are written."""
    if Role.CONSUMER in host.site.services:
        job_queue.install(host, streams.named("job queue"))
    if is_deep:
        schema.install(host, streams.named("schema"))
        chores.install(host, streams.named("scheduled SQL"))
    guide.write(host, streams.named("guide to the data"))
