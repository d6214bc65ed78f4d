# docker compose up                        serves sample data
# UCC_EXPORT=./exports docker compose up   serves yours: a file, or a folder of exports
x-environment: &environment
  UCC_EXPORT: ${UCC_EXPORT:-}
  UCC_ADMIN_KEY: ${UCC_ADMIN_KEY:-}
  UCC_READ_KEY: ${UCC_READ_KEY:-}
  UCC_DATABASE_URL: ${UCC_DATABASE_URL:-}
  UCC_WORKERS: ${UCC_WORKERS:-2}
  UCC_RETRAIN_EVERY: ${UCC_RETRAIN_EVERY:-6h}
  UCC_TRAIN_OPTIONS: ${UCC_TRAIN_OPTIONS:-}

x-logging: &logging
  driver: local

x-trainer: &trainer
  build: {context: ., dockerfile: docker/Dockerfile, target: trainer}
  init: true
  environment: *environment
  logging: *logging
  volumes:
    - state:/state
    - demo:/demo
    # With no export, any folder will do: it is not read.
    - {type: bind, source: "${UCC_EXPORT:-./docker}", target: /input, read_only: true}

services:
  first-model:
    <<: *trainer
    command: [train, --first]

  api:
    build: {context: ., dockerfile: docker/Dockerfile, target: api}
    command: [ucc, serve, --host, 0.0.0.0, --open-reads]
    environment: *environment
    logging: *logging
    volumes: ["state:/state", "demo:/demo"]
    # Reads are open inside the container, so the port is published on loopback only.
    ports: ["127.0.0.1:${UCC_PORT:-8000}:8000"]
    restart: unless-stopped
    stop_grace_period: 15s
    depends_on:
      first-model: {condition: service_completed_successfully}

  trainer:
    <<: *trainer
    command: [train]
    restart: unless-stopped
    depends_on:
      first-model: {condition: service_completed_successfully}

volumes:
  state:
  demo:
