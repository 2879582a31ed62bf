# peerscope as a standing service. Copy infra/env.example to .env, fill it in, and run:
#
#   docker compose up --detach --build                  # add --profile gpu for the GPU worker
#
# docs/operations.md is the manual.
name: peerscope

x-peerscope: &peerscope
  build: &build
    context: .
    dockerfile: infra/Dockerfile
    target: base
  user: "1000:1000"
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-waiting: &waiting
  interval: 15s
  timeout: 10s
  retries: 5
  start_period: 3m

x-client: &client
  PEERSCOPE_WORKSPACE: /data/workspace
  PREFECT_HOME: /data/workspace/prefect
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?Set it in .env}
  MLFLOW_TRACKING_URI: http://mlflow:5000
  # The links between the two UIs use the addresses that a browser can reach.
  PREFECT_UI_URL: http://127.0.0.1:4200/v2
  PEERSCOPE_MLFLOW_UI_URL: http://127.0.0.1:5000
  MLFLOW_TRACKING_USERNAME: admin
  MLFLOW_TRACKING_PASSWORD: ${MLFLOW_PASSWORD:?Set it in .env, to 12 characters or more}
  PEERSCOPE_WEBHOOK_URL: ${PEERSCOPE_WEBHOOK_URL:-}
  PEERSCOPE_HEARTBEAT_URL: ${PEERSCOPE_HEARTBEAT_URL:-}

x-worker: &worker
  <<: *peerscope
  volumes: [workspace:/data/workspace]
  stop_grace_period: 30s
  depends_on:
    deploy: { condition: service_completed_successfully }
    mlflow: { condition: service_started }
  healthcheck:
    <<: *waiting
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/health"]

services:
  postgres:
    image: postgres:17.6-bookworm
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: peerscope
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env, to letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./infra/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *waiting
      # Over TCP, which stays closed while the first start makes the databases.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, peerscope, --dbname, prefect]

  prefect:
    <<: *peerscope
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      PREFECT_HOME: /data/prefect
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://peerscope:${POSTGRES_PASSWORD}@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /data/prefect/ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
    ports: ["127.0.0.1:4200:4200"]
    volumes: [prefect:/data/prefect]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      <<: *waiting
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:4200/api/health"]

  mlflow:
    <<: *peerscope
    # This is `mlflow server --app-name basic-auth`, without the routes that run code.
    command: [python, -m, peerscope.tracking.server, --host=0.0.0.0, --port=5000, --artifacts=/data/mlflow/artifacts]
    # Its users are kept in the current folder, as basic_auth.db.
    working_dir: /data/mlflow
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://peerscope:${POSTGRES_PASSWORD}@postgres:5432/mlflow
      MLFLOW_AUTH_ADMIN_USERNAME: admin
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_PASSWORD}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SECRET_KEY:?Set it in .env}
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:*,127.0.0.1:*
      MLFLOW_DISABLE_TELEMETRY: "true"
    ports: ["127.0.0.1:5000:5000"]
    volumes: [mlflow:/data/mlflow]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      <<: *waiting
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:5000/health"]

  deploy:
    <<: *peerscope
    command: [peerscope, deploy]
    restart: "no"
    environment: *client
    volumes: [workspace:/data/workspace]
    depends_on:
      prefect: { condition: service_healthy }

  worker:
    <<: *worker
    # Told its type, a worker can start while the server is down.
    command: [prefect, worker, start, --pool=peerscope, --type=process, --limit=8, --with-healthcheck]
    environment:
      <<: *client
      OPENREVIEW_USERNAME: ${OPENREVIEW_USERNAME:-}
      OPENREVIEW_PASSWORD: ${OPENREVIEW_PASSWORD:-}
      OPENREVIEW_TOKEN: ${OPENREVIEW_TOKEN:-}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      <<: *build
      target: gpu
    command: [prefect, worker, start, --pool=peerscope-training, --type=process, --limit=2, --with-healthcheck]
    environment:
      <<: *client
      HF_TOKEN: ${HF_TOKEN:-}
    shm_size: 8gb
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

volumes:
  workspace:
  postgres:
  prefect:
  mlflow:
