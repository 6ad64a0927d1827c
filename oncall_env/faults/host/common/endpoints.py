"""The partner's endpoints, of which it serves one and has retired the others."""

import re

from oncall_env.common.protocol import Play
from oncall_env.common.rng import Pool, words
from oncall_env.common.units import DAY
from oncall_env.faults.host.common.fault import Scene
from oncall_env.faults.host.common.records import dated_lines
from oncall_env.faults.host.common.staging import set_in_config
from oncall_env.faults.host.common.steps import read_notes
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import run
from oncall_env.host.history import Trace
from oncall_env.host.layout import plant
from oncall_env.host.provision import statements
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.releases import restart
from oncall_env.host.site import Role

BLAME = r"([\w-]+): HTTP 5\d\d \("  # only the partner's replies are quoted
_ENDPOINTS = words("api2 eu edge connect rest gw secure live west", "api3 east direct")
_NOTICES = Pool(
    (
        "{partner} is moving its API from {old} to {new}.",
        "{partner} asks us to call {new} from now on, and will switch {old} off.",
        "{new} replaces {old}, says {partner}. They give no date for the end of the old one.",
        "{partner} will retire {old} without further warning. Its successor is {new}.",
        "Expect errors from {old} one of these days: {partner} wants everyone on {new}.",
        "{partner} has opened {new} to us, and {old} is on its way out.",
    ),
    (
        "The days of {old} are numbered, and {partner} points to {new}.",
        "{partner} has put {new} in place of {old}.",
    ),
)


def move_the_partner(scene: Scene) -> None:
    """It has changed its endpoint once or twice. Colleagues left word, and the application has followed."""
    host, draw, outside = scene.host, scene.draw, scene.host.outside
    names = ["api", *draw.sample(_ENDPOINTS.of(draw.split), 2)]
    draw.shuffle(names)
    *retired, serving = (f"{each}.{outside.partner}.example" for each in names[draw.randrange(2) :])
    host.outside = outside._replace(endpoints=(*retired, serving))
    times = sorted(host.booted - days * DAY - draw.randrange(DAY) for days in draw.sample(range(90), 2))
    for time, old, new in zip(times, retired, [*retired[1:], serving], strict=False):
        text = draw.pick(_NOTICES).format(partner=outside.partner, old=old, new=new)
        notice = statements.Statement(time, draw.choice(host.site.teams), text)
        if host.site.plain:  # its notes name no other place
            plant(host.fs, host.site.handover, f"{host.fs.text(host.site.handover)}{notice}\n")
        else:
            statements.file_away(host, draw, notice)
    with recorded(host, trace=Trace.ORIGINAL):
        set_in_config(host, Role.APP, "partner.url", f"https://{serving}")
    restart(host, Role.APP)


def find_serving_endpoint(survey: Survey, partner: str, failing: str) -> Play[str | None]:
    """Ask each other endpoint that colleagues have written of. `failing` is a URL, as is the result."""
    notes, domain = (yield from read_notes(survey)), f"{partner}.example"
    said = "\n".join([notes, *(yield from dated_lines(notes, [domain]))])
    for name in dict.fromkeys(re.findall(rf"\w+\.{re.escape(domain)}", said)[::-1]):
        url = f"https://{name}"
        if url != failing and (yield from run(f"curl -sSi -m 5 {url}/health")).startswith("HTTP/1.1 200"):
            return url
    return None
