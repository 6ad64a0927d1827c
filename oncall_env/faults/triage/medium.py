from oncall_env.cluster.provision import graph
from oncall_env.common.rng import Draw
from oncall_env.faults.triage.common.fault import Cast, Triage
from oncall_env.faults.triage.common.service_faults import FAILURES


class Medium(Triage):
    """Log triage of three connected services: one fails first, and the others follow more loudly."""

    task_id = "medium"
    max_steps = 20

    def cast(self, draw: Draw, difficulty: int) -> Cast:
        size, deep = draw.randrange(12, 19) if difficulty == 3 else 3, list[int]()
        while not deep:
            shape = graph.draw_shape(draw, size)
            deep = [index for index in range(size) if len(graph.callers_of(shape, index)) >= 2]
        cast = Cast(graph.draw_blueprints(draw, shape, {}), draw.choice(deep), draw.choice(FAILURES))
        cast.recast(cast.culprit, terse=True)
        return cast
