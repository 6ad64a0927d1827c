# Replicas behind nginx: docker compose -f deploy/compose.yaml up --build
# Each replica has two workers. To add a replica, name it here and in both upstreams of nginx.conf.

x-replica: &replica
  build: ..
  restart: unless-stopped
  read_only: true
  mem_limit: 3g  # docs/deployment.md says how to size it
  environment:
    ONCALL_API_KEY: ${ONCALL_API_KEY:-}
    ONCALL_WORKERS: 2

services:
  replica-1: *replica
  replica-2: *replica
  proxy:
    image: nginx:1.27-alpine
    restart: unless-stopped
    ports:
      - 127.0.0.1:7860:7860
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on:
      replica-1: {condition: service_healthy}
      replica-2: {condition: service_healthy}

  # ONCALL_API_KEY=... docker compose -f deploy/compose.yaml up --build responder
  responder:
    profiles: [responder]
    build:
      context: ..
      dockerfile: deploy/Dockerfile.responder
    restart: on-failure:3  # it refuses to start without a key
    mem_limit: 2g
    read_only: true
    environment:
      ONCALL_API_KEY: ${ONCALL_API_KEY:-}
      DATABASE_URL: ${DATABASE_URL:-}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - responder:/data

volumes:
  responder:
