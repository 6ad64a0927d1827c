"""The OpenEnv environment, to use in process."""

from oncall_env.env.environment import OncallEnvironment

__all__ = ["OncallEnvironment"]
