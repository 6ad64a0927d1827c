"""What goes over the wire."""

from oncall_env.env.models import OncallAction, OncallObservation, OncallState

__all__ = ["OncallAction", "OncallObservation", "OncallState"]
