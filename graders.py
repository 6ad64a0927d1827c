"""The reward contract: how a grade's parts and penalties come to a score."""

from oncall_env.common.protocol import Grade
from oncall_env.graders.reward import quality, score, weights_for

__all__ = ["Grade", "quality", "score", "weights_for"]
