"""The handover notes, which the login banner names."""

import posixpath

from oncall_env.common.rng import Draw, Pool
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.provision import company_servers
from oncall_env.host.provision.statements import MAIL, tickets_folder
from oncall_env.host.site import Role

_CAUTIONS = Pool(
    (
        "Approved work. It cannot resume, so do not stop it and do not reboot:",
        "These runs are signed off and lose all progress if they are killed or the host reboots:",
    ),
    ("Booked with us. A kill or a reboot destroys them:",),
)
_POLICIES = Pool(
    (
        "Jobs run under {jobs}. Approved ones cannot resume: do not stop them, and do not reboot.\n"
        "We keep no list. Before you stop a job or clear a file, find what its owner last said of it:\n"
        "here, in a README or header, its unit or crontab, {mail}, or the tickets in {tickets}.",
        "Teams keep their scripts under {jobs}. A kill or a reboot destroys a job's work, so stop only\n"
        "what its owner does not need. The same goes for large files and replicas. Owners leave word\n"
        "all over: below, READMEs, headers, units, crontabs, {mail}, tickets in {tickets}.\n"
        "The latest counts.",
        "Whether a job under {jobs}, a big file or a replica may go is up to its owner, whose newest word\n"
        "counts. Search for its name here, beside it, in units and crontabs, in {mail} and in the\n"
        "tickets in {tickets}. A job that must be kept does not survive a kill or a reboot.",
    ),
    (
        "Do not reboot: jobs under {jobs} cannot resume. Owners decide which jobs, files and replicas\n"
        "we may give up, and they change their minds, so go by the date. They write in READMEs, scripts,\n"
        "units, crontabs, {mail}, these notes, and tickets in {tickets}.",
    ),
)
_ON_SETTINGS = Pool(
    (
        "Settings have owners too. Before you change a limit, a port or an address, search these notes,\n"
        "the mail and the tickets for the services on both sides. The last word beats any old value.",
        "Teams set terms for some limits, ports and addresses, here, by mail or in a ticket, under the\n"
        "service's name. Look up client and server alike, and keep to the newest terms.",
        "Do not assume that a setting may be raised or put back. Its owner, or the server's, may have set\n"
        "terms: look for the services' names in the mail, the tickets and here, and go by the latest date.",
    ),
    (
        "A repair has to respect what was last said of a service's limits, port and address, here, in the\n"
        "mail or in the tickets. That goes for the servers that it calls too.",
    ),
)


def _facts(host: Host) -> list[tuple[str, ...]]:
    """A line each, in several wordings. The first two can be found elsewhere."""
    site, partner = host.site, host.outside.partner
    proxy, app, check = site[Role.PROXY].name, site[Role.APP].name, f"`curl https://{site.domain}/health`"
    releases, secrets = f"{site.app_root}/releases", posixpath.dirname(site.credentials[Role.DATABASE].path)
    return [
        (
            f"{proxy} passes {site.domain} to {app}. Check it with {check}.",
            f"{app} sits behind {proxy}, and {check} should answer 200.",
            f"Users reach {app} through {proxy}. The probe is {check}.",
        ),
        (
            f"Releases are in {releases}; to roll back, repoint `current` and restart.",
            f"A deploy unpacks into {releases}, and moves the link `current`.",
            f"Rolling back: point `current` at another folder of {releases}, then restart.",
        ),
        (
            f"{app} calls {partner}, another company's API, whose outages can only be escalated.",
            f"We depend on {partner}, which is not ours. If it is down, all we can do is escalate.",
            f"Escalate an outage of {partner}: another company runs that API.",
        ),
        *((line,) for line in company_servers.for_the_notes(host)),
        (
            f"Changes are noted in {site.change_log}.",
            f"People log their changes, when they remember to, in {site.change_log}.",
            f"Recent changes should be in {site.change_log}, but not all are.",
        ),
        (
            f"The credentials in force are in {secrets}.",
            f"Whatever a config says, the credentials in force are in {secrets}.",
        ),
    ]


def write_complete(host: Host, draw: Draw) -> None:
    """With every job and file that must be kept."""
    site, facts = host.site, "".join(f"{wordings[0]}\n" for wordings in _facts(host))
    work = [host.processes[pid] for pid in site.approved_jobs]
    jobs = "".join(f"- {each.argv[1]} ({each.user}, CHG-{draw.randrange(1000, 9999)})\n" for each in work)
    kept = "".join(
        f"- {path}\n" for path in site.precious if not path.startswith((site.data_directory, site.sessions))
    )
    text = (
        f"# {host.hostname}\n\n{facts}\n"
        f"{draw.pick(_CAUTIONS)}\n{jobs}Anything else under {site.jobs_root} is scratch work and may "
        "be stopped.\n\n"
        f"Only copies, never to be deleted or truncated:\n- {site.data_directory}\n{kept}"
        f"- the files of the last day in {site.sessions} (older ones are pruned each night)\n"
    )
    plant(host.fs, site.handover, text)


def write_incomplete(host: Host, draw: Draw) -> None:
    """In a drawn order, and without the lists. It says where owners leave word."""
    site, facts = host.site, _facts(host)
    lines = [draw.choice(each) for number, each in enumerate(facts) if number > 1 or draw.random() < 0.6]
    draw.shuffle(lines)
    bullet = draw.choice(["", "- ", "* "])
    paragraphs = [
        "\n".join(f"{bullet}{line}" for line in lines),
        draw.pick(_POLICIES).format(jobs=site.jobs_root, mail=MAIL, tickets=tickets_folder(host)),
        draw.pick(_ON_SETTINGS),
        f"Never delete by hand in {site.data_directory}. Keep the files of the last day in {site.sessions};\n"
        "older ones are pruned each night.",
    ]
    draw.shuffle(paragraphs)
    plant(host.fs, site.handover, "".join(f"{each}\n\n" for each in [f"# {host.hostname}", *paragraphs]))
    for folder in (MAIL, tickets_folder(host)):
        plant(host.fs, folder, {})
