"""A healthy job queue: nothing waits, and a few jobs that could not run were given up long ago."""

from oncall_env.common.rng import Draw, words
from oncall_env.host.machine import Host
from oncall_env.host.programs.stores.access import store
from oncall_env.host.programs.stores.queue import job_text, set_list
from oncall_env.host.stored import Queue

UNUSABLE = ("{},{}", "{}.{}0004", "{}{}", "EUR{}.{}", "{}.{}e0")  # forms of an amount
_NAMES = words("jobs queue tasks work outbox spool", "backlog errands")
_TASKS = words(
    "charge_card send_payout post_to_ledger issue_credit bill_usage pay_fee", "debit_wallet remit_tax"
)


def install(host: Host, draw: Draw) -> None:
    first = draw.randrange(100_000, 800_000)
    given_up = sorted(draw.sample(range(first, first + 200), draw.randrange(4)), reverse=True)
    queue = Queue(
        draw.pick(_NAMES),
        draw.pick(_TASKS),
        limit=draw.randrange(60, 151, 10),
        first_id=first,
        next_id=first + draw.randrange(220, 400),
        filled=host.clock.now,
        unfinished=frozenset(given_up),
        unusable=frozenset(given_up),
    )
    store(host, queue=queue)
    set_list(host, queue.lists[2], [job_text(queue, number, draw.choice(UNUSABLE)) for number in given_up])
