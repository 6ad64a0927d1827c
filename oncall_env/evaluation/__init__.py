"""Running agents, keeping their transcripts, comparing runs, and auditing the rewards.

It may use `agents` and all below it, but not OpenEnv, FastAPI or torch.
"""
