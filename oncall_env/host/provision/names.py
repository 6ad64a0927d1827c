"""The words and paths that hosts are drawn from. Generated names are in `common.names`."""

from oncall_env.common.rng import words

APP_SUFFIXES = words("api web app server site gw", "portal frontend")
BACKEND_SUFFIXES = words("svc service core backend rpc daemon", "engine hub")
WORKER_SUFFIXES = words(
    "mailer dispatcher notifier indexer worker sender runner poller syncer", "courier archiver relay"
)
APP_ROOTS = words(
    "/srv /opt /var/www /srv/apps /home/deploy /srv/sites /opt/apps",
    "/usr/local/apps /var/apps /opt/services",
)
CONFIG_ROOTS = words("/etc /etc/opt /usr/local/etc /etc/sites /etc/local /srv/etc", "/etc/apps /opt/etc")
CONFIG_NAMES = words("config settings production app main server", "service runtime live")
DATA_MOUNTS = words("/data /mnt/data /srv/data /mnt/vol1 /mnt/store /bulk", "/storage /mnt/disk2 /vol")
JOB_ROOTS = words(
    "/opt/jobs /srv/scripts /opt/tools /srv/jobs /opt/tasks /srv/oneoff", "/opt/adhoc /srv/batch"
)
SECRET_ROOTS = words(
    "/etc/credstore /var/lib/vault-agent /etc/secrets /etc/keys /var/lib/credentials /etc/vault.d",
    "/var/lib/keywhiz /etc/sealed",
)
HANDOVERS = words(
    "/root/HANDOVER.md /etc/ops/handover.md /root/oncall-notes.md /root/NOTES.md /root/README.md "
    "/etc/ops/oncall.md",
    "/root/SHIFT.md /etc/runbook.md",
)
LOG_NAMES = ("application", "service", "main", "output", "current", "production")
CHANGE_LOGS = words("/var/log/deploy.log /var/log/changes.log /var/log/releases.log", "/var/log/rollout.log")
PORTS = (3000, 3001, 3100, 4000, 4100, 4400, 5000, 5050, 7000, 7070, 8000, 8001, 8080, 8081, 8090, 8200, 9000)
