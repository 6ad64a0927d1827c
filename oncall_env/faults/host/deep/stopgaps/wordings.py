"""How the notes speak of a stopgap. A reader takes each at a glance, and no word settles one."""

from enum import Enum

from oncall_env.common.rng import Pool


class Kind(Enum):
    """What a later entry calls it, and the ways in which the first one describes it."""

    RESTART = (
        ("the weekly restart", "that crontab for {name}"),
        "{name} leaks a little, so cron now restarts it each week.",
        "Added a crontab that bounces {name} one night a week.",
        "Memory creeps up in {name}. Gave it a weekly restart under /etc/cron.d.",
    )
    NICE = (
        ("the lower priority", "that drop-in for {name}"),
        "Gave the batch job {name} a drop-in with Nice={value}.",
        "{name} now runs at niceness {value}, by a drop-in, to spare the processors.",
        "Lowered the priority of {name} in systemd (nice {value}).",
    )
    PIN = (
        ("the pinned address", "the line for {name}"),
        "Pinned {name} to {value} in /etc/hosts.",
        "DNS is flaky for {name}, so the hosts file has it as {value}.",
        "{value} is the new home of {name}. Put it in the hosts file ahead of DNS.",
    )
    BLOCK = (
        ("the firewall block", "shutting out {name}"),
        "Blocked {name} in the firewall, and saved the rules.",
        "A crawler at {name} was hammering us. iptables drops it now, across reboots too.",
        "{name} floods us with retries, so it has a saved DROP rule.",
    )
    MEMORY = (
        ("the extra sort memory", "the setting on {name}"),
        "Set work_mem to {value} for the database role {name}.",
        "Sorts by the role {name} spilled to disk. It has its own work_mem of {value} now.",
        "The Postgres login {name} gets {value} of work_mem, where it had the server's.",
    )
    FLAG = (
        ("the exception for {name}", "holding back {value}"),
        "Switched {value} off for the tenant {name} alone.",
        "{name} asked to be left out of {value}, so their section of the flags opts out.",
        "Among the flags, {name} now has {value} set to false.",
    )
    LIMIT = (
        ("the higher cap on requests", "the later load shedding"),
        "Raised max_concurrent from {name} to {value} among the flags.",
        "The flag max_concurrent is {value} for a campaign. Normal is {name}.",
        "To shed less load, max_concurrent in the flags is now {value} instead of {name}.",
        "{name} is our usual max_concurrent. I have put {value} in the flags.",
    )
    REPLY = (
        ("the canned reply",),
        "Clients retried {name} without end, so {value} now answers it by itself.",
        "{value} has a canned 200 for {name}, to quieten the retries.",
    )

    def __init__(self, nicknames: tuple[str, ...], *descriptions: str) -> None:
        self.nicknames, self.descriptions = nicknames, descriptions


class Condition(Enum):
    """Something that the host shows. The wordings in which it keeps a stopgap, and in which it ends one."""

    TICKET_IS_OPEN = (
        (
            "It stays while the ticket {name} is in force, and no longer.",
            "Take it out once the ticket {name} has ended.",
            "It lives and dies with the ticket {name}.",
        ),
        (),
    )
    DAY_IS_TO_COME = (
        ("Needed until {name}, then undo it.", "Revert after {name}, not before.", "It expires on {name}."),
        (),
    )
    FILE_EXISTS = (
        (
            "Keep it while {name} exists, then undo it.",
            "They will delete {name} when they are done, and then it must go.",
        ),
        (
            "Keep it until {name} exists, then undo it.",
            "They will write {name} when done, and then it must go.",
        ),
    )
    HOST_HAS_FACT = (
        (
            "Keep it only while `converge facts` shows {name} for this host.",
            "Undo it when this host no longer has {name} among converge's facts.",
        ),
        (
            "Keep it only until `converge facts` shows {name} for this host.",
            "Undo it when this host has been given {name} among converge's facts.",
        ),
    )

    def __init__(self, keeping: tuple[str, ...], ending: tuple[str, ...]) -> None:
        self.keeping, self.ending = keeping, ending


DAYS = ("%Y-%m-%d", "%d %B", "%b %d", "%A %d %b")
FOLLOW_UPS = ("About {}:", "An update on {}.", "Talked to the owners about {}.", "Re {}:")
GOES = Pool(
    (
        "Whoever is paged next: take this out again.",
        "It only hides a problem, and must not stay.",
        "Please do not leave it in.",
        "I meant to revert it and never did. Please do.",
        "We no longer need it, so undo it.",
        "They wanted to keep it, but that was turned down. Back to normal, please.",
        "There is no reason left to keep it, so remove it.",
        "Do not close another incident with this in place.",
        "It has done its job. Next on call, put things back.",
        "It looks as if it should stay, but it has to go.",
        "Security will not let us keep it.",
        "Nothing depends on it now, and it is overdue for removal.",
        "Rolling it back is approved, and falls to the next shift.",
        "It was never meant to last. Clear it away.",
        "Leaving it would be a mistake.",
        "Can it stay? No.",
        "The owners asked us to drop it.",
        "That did not help, so please reverse it.",
        "Its time is up.",
        "Nobody needs it any more: get rid of it.",
        "Do not wait for me to undo it, go ahead.",
        "It must not become permanent. Out with it.",
        "We agreed to end it at the next page.",
        "It does more harm than good, so take it back.",
    ),
    ("The next incident is not over until this is reverted.", "Retire it.", "I would not keep it: undo it."),
)
STAYS = Pool(
    (
        "Whoever is paged next: do not take this out.",
        "It only hides a problem, but must stay.",
        "Please leave it in.",
        "I meant to revert it, and am glad that I never did. Please don't.",
        "We still need it, so do not undo it.",
        "They wanted it back to normal, but that was turned down. Hands off, please.",
        "There is no reason to remove it, so keep it.",
        "Close any incident with this still in place.",
        "It has not done its job yet. Next on call, let it be.",
        "It looks as if it should go, but it has to stay.",
        "Security will not let us drop it.",
        "Too much depends on it now for a removal.",
        "Rolling it back is not approved, whatever the next shift thinks.",
        "It was never meant to last, but now it has to.",
        "Undoing it would be a mistake.",
        "Can it go? No.",
        "The owners asked us to hold on to it.",
        "That did help, so please do not reverse it.",
        "Its time is not up for months.",
        "Nobody may get rid of it but its owners.",
        "Wait for me to undo it, next quarter.",
        "It has become permanent.",
        "We agreed not to end it this quarter.",
        "It does more good than harm, so do not take it back.",
    ),
    ("Keep it until you hear otherwise.", "Do not retire it.", "I would not undo it: keep it."),
)
