"""The usual forms of our commands, from tldr-pages, either work or are refused by name."""

import posixpath
import re
from collections import Counter
from itertools import product

from oncall_env.commands import open_shell
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host

# What is no command line, or needs what a minimal server lacks.
LEFT_OUT = {
    "not a command": r"^(<\?>|[*\d])",
    "a user's own systemd": r"^systemctl .*--user",
    "a terminal": r"^(sudo )?crontab -e|^systemctl edit",
    "job control": r"^kill %",
    "a CD drive": r"/dev/cdrom",
    "mail": r"--mail",
    "an HTTP proxy": r"^curl .*(-x|--proxy) ",
    "a disk with no owners": r"uid=user_id",
    "template units": r"template@",
    "newer than Debian 12": r"^uptime (-r|--raw)",
}
# The real tool fails too, for want of a match or of what was asked for. So we demand its very answer.
FAILS_ALIKE = {
    r"^lsof -i6": (1, ""),
    r"^lsof \+D": (1, "COMMAND.*"),
    r"^kill --table": (1, "bash: kill: -table: invalid signal specification\n"),
    r"^systemctl is-failed": (1, "active\n"),
    r"^systemctl status (-a|--all|--state inactive)$": (3, ".*inactive \\(dead\\).*"),
}
PREPARATIONS = {
    "mount .*path/to/(device|mount)": "umount -l /dev/vdb",
    "crontab": "crontab file",
    "journalctl .* -1": "reboot",
}
REFUSAL = re.compile(r"unsupported[^'\n]*'([^']+)'")
SETUP = """
mkdir -p /tmp/work/directory/below /tmp/work/new && cd /tmp/work
echo '*/5 * * * * true' > file; touch reference a.jpg .hidden client.pem key.pem; ln -s file link
"""


def placeholders(host):
    """Earlier ones are filled in first."""
    app, domain = host.site[Role.APP], host.site.domain
    process, bystander = host.systemd.main_process(app.unit), host.site.approved_jobs[0]
    return {
        r"https?://example.com/\S+": f"https://{domain}/health",
        r"example\.com": domain,
        r"(?<=@)(1.1.1.1|8.8.8.8|9.9.9.9|dns_server_ip)": host.outside.resolver,
        r"(?<=^dig \+tcp -p )port": "53",
        r"(?<=^lsof )(-t )?path/to/file": rf"\1{app.log}",
        r"(?<=^lsof \+D )\S+": posixpath.dirname(app.log),
        r"^(fuser .*)path/to/\w+": rf"\1{app.log}",
        "path/to/logrotate.conf": "/etc/logrotate.conf",
        "path/to/device_file": "/dev/vdb",
        "path/to/(target_directory|mount_point)": host.site.data_mount,
        "path/to/executable": process.exe,
        "path/to/(old_)?directory": "directory",
        "path/to/new_directory": "new",
        "path/to/symlink": "link",
        "path/to/reference_file": "reference",
        r"path/to/\w+": "file",
        r"unit_?1 unit_?2 \.\.\.": f"{app.name} nginx",
        r"unit\.service": app.unit,
        r"unit\.(timer|socket|target)": "multi-user.target",
        r"(?<![-\w])(unit|service_name)\b": "nginx",
        r",\.\.\.": "",
        "process_name parameter": "node dist/server.js",
        r"process_name|process_or_command_name|command_name|firefox": "node",
        r"\[s\]tring": "[n]ode",
        r"process_id|(?<![-\w])pid\b": str(bystander),
        "group_id": str(bystander),
        r"(?<![-\w])(username|user)\b": app.user,
        r"(?<=:)group\b": app.user,
        r"(?<![-\w])(\w+_)?port\b": str(app.port),
        "ip_address": "127.0.0.1",
        "field_name": "%MEM",
        r"(?<= )n(?= )": "2",
        "YYYY-MM-DD HH:MM:SS": "2030-01-01 00:00:00",
        r"\bsda\b": "vda",
    }


def alternatives(line):
    """`du -b|k` stands for `du -b` and `du -k`, and `unit.service|timer` for two names."""
    choices = []
    for word in line.split(" "):
        first, *others = (
            [word] if word in ("|", "...") else [part for part in word.split("|") if part != "..."]
        )
        stem = re.match(r"-(?=\w$)|@|unit\.|", first)[0]
        choices.append([first, *(other if other[0] == "-" else stem + other for other in others)])
    return [" ".join(words) for words in product(*choices)]


def outcome(host, form):
    line = form
    for pattern, value in placeholders(host).items():
        line = re.sub(pattern, value, line)
    shell = open_shell(host)
    shell.run(SETUP)
    for pattern, preparation in PREPARATIONS.items():
        if re.match(pattern, form):
            shell.run(preparation)
    output, exit_code, *_ = shell.run(line)
    shell.close()
    if "unsupported" in output:
        named = REFUSAL.search(output)
        return "refused" if exit_code and named and named[1].lstrip("-") in line else f"{line}: {output}"
    status, pattern = next((answer for key, answer in FAILS_ALIKE.items() if re.search(key, form)), (0, ".*"))
    return "works" if exit_code == status and re.fullmatch(pattern, output, re.S) else f"{line}: {output}"


def test_nine_in_ten_usual_forms_work_and_the_rest_are_refused_by_name(reference_data):
    lines = (reference_data / "shell" / "tldr-examples.txt").read_text().splitlines()
    forms = dict.fromkeys(form for line in lines for form in alternatives(line))
    sensible = [form for form in forms if not re.search("|".join(LEFT_OUT.values()), form)]
    host = healthy_host()
    outcomes = {form: outcome(host.fork(), form) for form in sensible}
    counts = Counter(outcomes.values())
    refused = [form for form in sensible if outcomes[form] == "refused"]
    print(
        f"{len(forms)} forms, {len(sensible)} sensible, {counts['works']} work. Refused:", *refused, sep="\n"
    )
    assert [text for text in counts if text not in ("works", "refused")] == []
    assert counts["works"] >= 0.9 * len(sensible)
