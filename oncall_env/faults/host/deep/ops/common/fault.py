"""A deep incident of configuration, traffic or people."""

from oncall_env.faults.host.common.fault import DeepFault
from oncall_env.faults.host.common.survey import check_traffic
from oncall_env.host.provision.blueprint import ANY_HOST


class OperationsFault(DeepFault):
    """The health check stays green, so the expert verifies a repair by users' requests."""

    needs = ANY_HOST
    not_on_twin = "a guest has no flags, batch jobs or config agent"
    verify = staticmethod(check_traffic)
