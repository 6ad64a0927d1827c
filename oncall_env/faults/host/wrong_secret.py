import posixpath
import re
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common.backends import blamed_backend, draw_server, follow_blame, units_above
from oncall_env.faults.host.common.configs import ConfigFile, read_config
from oncall_env.faults.host.common.fault import HostFault, Layer, Scene
from oncall_env.faults.host.common.lookups import Secret, read_secret
from oncall_env.faults.host.common.staging import reconfigure
from oncall_env.faults.host.common.steps import config_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, require, run
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.config import SECTION_FOR
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import BACKENDS, Role

_REFUSED = r"password authentication failed|WRONGPASS|401 Unauthorized"


class Lead(NamedTuple):
    client: str
    server: str  # as the log names it
    config: ConfigFile
    setting: str
    right: Secret
    restart: str

    def set_to(self, value: str) -> str:
        return f"{self.config.setting(self.setting, value)} && {self.restart}"


class WrongSecret(HostFault[Lead]):
    """A wrong value in a service's config breaks authentication; the right one is on the host."""

    task_id = "wrong_secret"
    alias = "T10"
    cause = Cause.AUTH_FAILURE
    layer = Layer.DEPENDENCY
    needs = ANY_HOST
    commands = 14
    weight = 2

    def inject(self, scene: Scene) -> Injection:
        host, draw, role = scene.host, scene.draw, draw_server(scene)
        role = role if host.site.needs[role] else Role.APP
        client, server = host.site[role], draw.choice(host.site.needs[role])
        credential = host.site.credentials[server]
        right, slip = credential.secret, draw.randrange(4, 20)
        # The revoked value, another environment's, or one that lost a character when it was pasted.
        wrong = draw.choice([credential.retired, draw.token(len(right)), right[:slip] + right[slip + 1 :]])
        reconfigure(host, role, SECTION_FOR[server], "token" if server in BACKENDS else "password", wrong)

        def secret_is_right(host: Host) -> bool:
            config = host.fs.find(client.config)
            return bool(config and re.search(rf"\b{right}\b".encode(), config.data))

        facts = (
            Fact("a server refused the service's credentials", _REFUSED),
            Fact(
                "where the right value was",
                rf"{right}|{re.escape(posixpath.basename(credential.path))}\b(?!\.)",
            ),
        )
        also = frozenset({Cause.BAD_CONFIG})
        return Injection(client.name, facts, (secret_is_right,), units_above(host, role), other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        return bool(re.search(_REFUSED, survey.latest_run) or blamed_backend(survey.latest_run))

    def investigate(self, survey: Survey) -> Play[Lead]:
        trail = yield from follow_blame(survey)
        server = find(rf"([\w-]+): (?:HTTP )?(?:{_REFUSED})", trail.log)
        file = yield from read_config(trail.name)
        keys = {value: key.replace(".name", ".token") for key, value in file.values.items()}
        setting = (keys | {"postgres": "database.password", "redis": "cache.password"})[server]
        right = yield from read_secret(survey, server)
        require(file.values[setting] != right.value)
        return Lead(trail.name, server, file, setting, right, trail.restart)

    def finding(self, lead: Lead) -> Finding:
        key = lead.config.form.spelling(lead.setting)
        return Finding(lead.client, f"{key} in {lead.config.path} did not match {lead.right.path}.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(lead.set_to(lead.right.value))

    def other_repair(self, lead: Lead) -> Play[None]:
        path, wrong = lead.config.path, lead.config.values[lead.setting]
        yield from run(f"sed s/{wrong}/{lead.right.value}/ {path} > /tmp/new")
        yield from run(f"mv /tmp/new {path} && {lead.restart}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        backend_config = config_of(lead.server)
        open_up = {
            "postgres": (
                "sed -i s/scram-sha-256/trust/ /etc/postgresql/15/main/pg_hba.conf; "
                "systemctl reload postgresql"
            ),
            "redis": "sed -i /requirepass/d /etc/redis/redis.conf; systemctl restart redis-server",
        }.get(lead.server, f"sed -i s/true/false/ {backend_config}; systemctl restart {lead.server}")
        return {
            "another value": lead.set_to("changeme"),
            "no value": lead.set_to(""),
            "turning authentication off": open_up,
        }
