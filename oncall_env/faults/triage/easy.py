from oncall_env.cluster.programs import Style
from oncall_env.cluster.provision import graph
from oncall_env.common.rng import Draw
from oncall_env.faults.triage.common.fault import Cast, Triage
from oncall_env.faults.triage.common.service_faults import CRASHES


class Easy(Triage):
    """Log triage of three services, of which one has crashed with a clear error."""

    task_id = "easy"
    max_steps = 10

    def cast(self, draw: Draw, difficulty: int) -> Cast:
        size = draw.randrange(8, 13) if difficulty == 3 else 3
        database = draw.randrange(1, size)
        auth = draw.choice([index for index in range(size) if index != database])
        # The examples in the docs count on these two.
        familiar = {database: ("db-service", Style.POSTGRES), auth: ("auth-service", Style.JSON)}
        blueprints = graph.draw_blueprints(
            draw, graph.draw_shape(draw, size), {} if draw.split == "test" else familiar
        )
        return Cast(blueprints, draw.randrange(size), draw.choice(CRASHES))
