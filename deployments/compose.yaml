# Prefect on PostgreSQL, a worker and an S3 server. It sweeps s3://footage/in into s3://footage/out.
# Put MATTEFLOW_PASSWORD, DATABASE_PASSWORD (letters and digits) and S3_SECRET in deployments/.env, then:
#   docker compose -f deployments/compose.yaml up --detach --build
name: matteflow

x-matteflow: &matteflow
  build:
    context: ..
    dockerfile: deployments/Dockerfile
    target: ${MATTEFLOW_TARGET:-cpu}
  restart: unless-stopped

x-client: &client
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: ${MATTEFLOW_PASSWORD:?set it in deployments/.env}

x-s3-login: &s3-login
  AWS_ACCESS_KEY_ID: matteflow
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set it in deployments/.env}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in deployments/.env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      retries: 30

  prefect:
    <<: *matteflow
    command: prefect server start --host 0.0.0.0
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${DATABASE_PASSWORD}@postgres/prefect
      PREFECT_SERVER_API_AUTH_STRING: ${MATTEFLOW_PASSWORD}
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /tmp/ui
      # Kept on disk, a dead sweep's lease still runs out after the server restarts.
      PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE: prefect.server.concurrency.lease_storage.filesystem
    ports: [127.0.0.1:4200:4200]
    volumes: [prefect:/home/matteflow]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]
      interval: 5s
      retries: 60

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port checks credentials, so the rest of SeaweedFS stays inside its container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -volume.max=0
      -master.volumeSizeLimitMB=1024 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *s3-login
    ports: [127.0.0.1:8333:8333]
    volumes: [footage:/data]

  setup:
    <<: *matteflow
    restart: on-failure
    command:
      - sh
      - -ec
      - |
        python -c "import s3fs; s3fs.S3FileSystem().makedirs('footage', exist_ok=True)"
        prefect work-pool create --type process --overwrite matteflow
        matteflow deploy --pool matteflow --watch s3://footage/in s3://footage/out
    environment: &worker
      <<: [*client, *s3-login]
      AWS_ENDPOINT_URL: http://s3:8333
    depends_on:
      prefect: {condition: service_healthy}
      s3: {condition: service_started}

  worker:
    <<: *matteflow
    command: prefect worker start --pool matteflow --limit 2
    environment: *worker
    init: true
    depends_on:
      setup: {condition: service_completed_successfully}

volumes:
  database:
  footage:
  prefect:
