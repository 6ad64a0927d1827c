"""The episode, its backends, the workers that it is played in, and its OpenEnv adapter and models.

It may use `graders` and all below it. Only `environment` and `models` import OpenEnv.
"""
