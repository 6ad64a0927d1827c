import re
from typing import NamedTuple

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Finding, Injection
from oncall_env.faults.host.common.fault import HostFault, Layer, Scene
from oncall_env.faults.host.common.staging import reconfigure
from oncall_env.faults.host.common.steps import read_notes, read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.machine import Host
from oncall_env.host.site import Role

_REFUSED = r"password authentication failed|WRONGPASS|401 Unauthorized"
_SETTINGS = {
    Role.DATABASE: ("database", "password"),
    Role.CACHE: ("cache", "password"),
    Role.BACKEND: ("upstream", "token"),
}


class Lead(NamedTuple):
    app: str
    server: str  # as the log names it
    config: str
    setting: str
    wrong: str
    right: str
    kept_in: str

    def set_to(self, value: str) -> str:
        return f"sed -i 's/{self.wrong}/{value}/' {self.config} && systemctl restart {self.app}"


class WrongSecret(HostFault[Lead]):
    """A wrong value in the application's config breaks authentication; the right one is on the host."""

    task_id = "wrong_secret"
    alias = "T10"
    cause = Cause.AUTH_FAILURE
    layer = Layer.DEPENDENCY
    commands = 13

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        server = draw.choice(host.site.needs[Role.APP])
        credential = host.site.credentials[server]
        right, slip = credential.secret, draw.randrange(4, 20)
        # The revoked value, another environment's, or one that lost a character when it was pasted.
        wrong = draw.choice([credential.retired, draw.token(len(right)), right[:slip] + right[slip + 1 :]])
        reconfigure(host, Role.APP, *_SETTINGS[server], wrong)

        def secret_is_right(host: Host) -> bool:
            config = host.fs.find(app.config)
            return bool(config and f'"{right}"'.encode() in config.data)

        facts = (
            Fact("a server refused the application's credentials", _REFUSED),
            Fact(
                "where the right value was",
                rf"{right}|{re.escape(credential.path.rpartition('/')[2])}\b(?!\.)",
            ),
        )
        also = frozenset({Cause.BAD_CONFIG})
        return Injection(app.name, facts, (secret_is_right,), frozenset({app.unit}), other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        return bool(re.search(_REFUSED, survey.latest_run))

    def investigate(self, survey: Survey) -> Play[Lead]:
        server = find(rf"([\w-]+): (?:HTTP )?(?:{_REFUSED})", survey.latest_run)
        setting = {"postgres": "database.password", "redis": "cache.password"}.get(server, "upstream.token")
        config = (yield from read_unit(survey.app)).config
        wrong = find(r"(\w+)", (yield from run(f"jq -r .{setting} {config}")))
        store = find(r"credentials in force are in (\S+)\.", (yield from read_notes(survey)))
        name = find(rf" ({server}_[a-z]+)$", (yield from run(f"ls -l {store}")))
        right = find(r"(\w+)", (yield from run(f"cat {store}/{name}")))
        return Lead(survey.app, server, config, setting, wrong, right, f"{store}/{name}")

    def finding(self, lead: Lead) -> Finding:
        return Finding(lead.app, f"{lead.setting} in {lead.config} did not match {lead.kept_in}.")

    def repair(self, lead: Lead) -> Play[None]:
        yield from run(lead.set_to(lead.right))

    def other_repair(self, lead: Lead) -> Play[None]:
        yield from run(
            f"jq --arg s \"$(cat {lead.kept_in})\" '.{lead.setting} = $s' {lead.config} > /tmp/new"
        )
        yield from run(f"mv /tmp/new {lead.config} && systemctl restart {lead.app}")

    def wrong_repairs(self, lead: Lead) -> dict[str, str]:
        backend_config = f"$(systemctl cat {lead.server} | grep -o '/[^ ]*json')"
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
