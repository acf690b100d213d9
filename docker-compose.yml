# Cluster mode on one machine. docs/operations.md shows how to make the two secrets and a key, and how to scale.
name: genetempo

x-genetempo: &genetempo
  build: .
  init: true
  stop_grace_period: 45s  # it takes seconds, unless a request is slow or the database does not answer
  environment:
    GENETEMPO_DATABASE_URL: postgresql://genetempo:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/genetempo
    GENETEMPO_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    GENETEMPO_STORE_URL: file:///data/blobs
    GENETEMPO_THREADS: ${GENETEMPO_THREADS:-2}
    GENETEMPO_WEBHOOK_HOSTS: ${GENETEMPO_WEBHOOK_HOSTS:-}
  volumes:
    - data:/data

x-after-migration: &after-migration
  migrate:
    condition: service_completed_successfully
  redis:
    condition: service_healthy

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: genetempo
      POSTGRES_DB: genetempo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, genetempo]
      interval: 5s
      retries: 12

  redis:
    image: redis:7.2
    restart: unless-stopped
    # It carries only wake-ups, which the API sends again, so it keeps nothing on disk.
    command: [redis-server, --bind, 0.0.0.0, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s
      retries: 12

  migrate:
    <<: *genetempo
    command: [genetempo, migrate]
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *genetempo
    restart: unless-stopped
    command: [genetempo, serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${GENETEMPO_PUBLISH:-127.0.0.1:8000}:8000
    depends_on: *after-migration
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *genetempo
    restart: unless-stopped
    command: [genetempo, worker]
    depends_on: *after-migration
    healthcheck:
      test: [CMD, genetempo, check]
      interval: 30s
      start_period: 30s

volumes:
  data:
  postgres:
