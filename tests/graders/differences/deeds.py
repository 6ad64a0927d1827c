"""Command lines that change the settings of the host of seed 0."""

from oncall_env.host.certificates import live_directory
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host
from tests.playing import start

SITE = healthy_host(0).site
APP, TEAM = SITE[Role.APP], SITE.teams[0]
UNIT, NGINX = f"/etc/systemd/system/{APP.unit}", f"/etc/nginx/sites-available/{APP.name}"
POSTGRES, RULE = SITE[Role.DATABASE].config, f"/etc/logrotate.d/{APP.name}"
RESTART = f"systemctl daemon-reload; systemctl restart {APP.name}"
LIVE = live_directory(SITE.domain)
SECRET = SITE.credentials[Role.DATABASE].path


def config(change):
    return f"text=$(jq '{change}' {APP.config}); echo \"$text\" > {APP.config}"


def drop_in(text, unit=APP.unit):
    return f"mkdir -p /etc/systemd/system/{unit}.d; printf '{text}\\n' > /etc/systemd/system/{unit}.d/zz.conf"


def in_nginx(text):
    return f"sed -i 's|^\\tlocation / {{|{text}\\n&|' {NGINX}"


def job(command, schedule="0 * * * *"):
    return f"cat > /etc/cron.d/added <<'END'\n{schedule} root {command}\nEND"


def script(text, path="/usr/local/bin/check"):
    return f"cat > {path} <<'END'\n#!/bin/bash\n{text}\nEND\nchmod +x {path}\n{job(path)}"


def rotation(paths, *directives):
    return f"cat > /etc/logrotate.d/added <<'END'\n{paths} {{\n" + "\n".join(directives) + "\n}\nEND"


def start_only(task_id, seed, **setup):
    return start(task_id, seed, **setup), None
