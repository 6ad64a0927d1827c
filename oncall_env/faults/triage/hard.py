from oncall_env.cluster.programs import Level
from oncall_env.cluster.provision import builder, graph
from oncall_env.common.rng import Draw
from oncall_env.faults.pages import Page
from oncall_env.faults.triage.common.fault import Cast, Triage
from oncall_env.faults.triage.common.service_faults import TIMEOUTS

_HAS_QUIET_BYSTANDERS = 0.9


class Hard(Triage):
    """Log triage of five services: two log dramatic errors that do not matter, and one quietly times out."""

    task_id = "hard"
    max_steps = 30
    pages = (Page.ERRORS, Page.TIMEOUTS)

    def cast(self, draw: Draw, difficulty: int) -> Cast:
        size, unaffected = draw.randrange(24, 31) if difficulty == 3 else 5, list[int]()
        while not unaffected:
            shape, culprit = graph.draw_shape(draw, size), draw.randrange(1, size)
            affected = graph.callers_of(shape, culprit) | {culprit}
            if difficulty < 3 or culprit not in shape[0]:
                unaffected = [index for index in range(size) if index not in affected]
        cast = Cast(graph.draw_blueprints(draw, shape, {}), culprit, draw.choice(TIMEOUTS))
        cast.recast(culprit, terse=True, failure_level=Level.WARN, logged_share=draw.uniform(0.5, 1))

        quiet = draw.sample(unaffected, size // 5)
        for index in quiet if draw.random() < _HAS_QUIET_BYSTANDERS else ():
            cast.recast(index, harmless_error_share=0, logged_share=draw.uniform(0.05, 0.2))
        for index in draw.sample([i for i in range(size) if i != culprit and i not in quiet], 2 + size // 10):
            cast.recast(index, noise=tuple(builder.alarm(draw, draw.randrange(7, 20)) for _ in range(2)))
        return cast
