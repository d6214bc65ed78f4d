# Two API replicas that share PostgreSQL, behind a proxy on 127.0.0.1:8080:
#   docker compose -f docker-compose.yml -f docker/compose.replicas.yml up
x-shared: &shared
  environment:
    UCC_EXPORT: ${UCC_EXPORT:?name your export}
    UCC_DATABASE_URL: postgresql://ucc@postgres/ucc
    PGPASSWORD: ${UCC_POSTGRES_PASSWORD:?choose a password}
    UCC_ADMIN_KEY: ${UCC_ADMIN_KEY:-}
    UCC_READ_KEY: ${UCC_READ_KEY:-}
    UCC_WORKERS: ${UCC_WORKERS:-2}

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: ucc
      POSTGRES_PASSWORD: ${UCC_POSTGRES_PASSWORD:?choose a password}
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ucc]
      interval: 3s
      retries: 20

  first-model:
    <<: *shared
    depends_on:
      postgres: {condition: service_healthy}

  trainer: *shared

  api: *shared

  api-2:
    <<: *shared
    build: {context: ., dockerfile: docker/Dockerfile, target: api}
    command: [ucc, serve, --host, 0.0.0.0, --open-reads]
    volumes: ["state:/state"]
    restart: unless-stopped
    depends_on:
      first-model: {condition: service_completed_successfully}

  proxy:
    image: nginxinc/nginx-unprivileged:stable
    volumes: ["./docker/nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    ports: ["127.0.0.1:8080:8080"]
    restart: unless-stopped
    depends_on: [api, api-2]

volumes:
  postgres:
