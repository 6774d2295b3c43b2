# Put PEDCC_ADMIN_KEY, POSTGRES_PASSWORD and REDIS_PASSWORD in .env first. See docs/deployment.md.
name: pedcc

x-settings: &settings
  PEDCC_DATABASE_URL: postgresql://pedcc:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/pedcc
  PEDCC_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  PEDCC_STORAGE_URL: file:///store
  PEDCC_LOG_FORMAT: json
  PEDCC_KEEP_IMAGES: ${PEDCC_KEEP_IMAGES:-true}

x-process: &process
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  volumes:
    - store:/store
    - cache:/cache
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-worker: &worker
  <<: *process
  command: [pedcc, worker]
  environment: *settings
  healthcheck:
    test: [CMD-SHELL, 'find "$$PEDCC_DATA_DIR/worker.alive" -mmin -1 | grep -q .']
    interval: 10s
    start_period: 60s

services:
  gateway:
    <<: *process
    command: [pedcc, serve, --host, 0.0.0.0]
    environment:
      <<: *settings
      PEDCC_ADMIN_KEY: ${PEDCC_ADMIN_KEY:?set it in .env}
    ports:
      - ${PEDCC_PUBLISH:-127.0.0.1:8000}:8000

  worker: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args: { TORCH: cuda }
    environment:
      <<: *settings
      PEDCC_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: pedcc
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - registry:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pedcc]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    # Its messages only wake workers and are sent again when lost, so it keeps nothing on disk.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  cache:
  registry:
  store:
