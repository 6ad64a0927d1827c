spec_version: 1
name: oncall_env
version: 0.2.0
description: Pages an agent, gives it a shell on a simulated Linux host or cluster, and pays it for the outcome.
type: space
runtime: fastapi
app: server:app
port: 7860
validation:
  reward:
    range: [0.0, 1.0]
    floor_margin: 0.5
  resources:
    cpu: 1.0
    memory_mb: 2048
    disk_mb: 1024
    episode_timeout_s: 600.0
  capabilities:
    verifier:
      kind: reward_channel
    task_api: true
  types:
    tags: [sre, terminal]
