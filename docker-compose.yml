# Postgres, Temporal with its Web UI, two workers and the inbox. docs/deployment.md explains it.
name: toolwright

x-secrets:
  - &password ${POSTGRES_PASSWORD:?set it in .env, to the output of openssl rand -hex 24}

x-temporal-tools: &temporal-tools
  image: temporalio/admin-tools:${TEMPORAL_VERSION:-1.30.1}
  entrypoint: [/bin/sh, -euc]
  restart: on-failure:10

x-toolwright: &toolwright
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  volumes: ['${TOOLWRIGHT_PROJECT:-./deploy/project}:/app:ro']
  env_file: [{ path: .env, required: false }]
  environment:
    TEMPORAL_ADDRESS: temporal:7233
    TOOLWRIGHT_DATABASE_URL: postgres://toolwright@postgres/toolwright
    PGPASSWORD: *password
    TOOLWRIGHT_TOKEN: ${TOOLWRIGHT_TOKEN:?set it in .env, to the output of openssl rand -hex 24}
  depends_on:
    temporal-namespace: { condition: service_completed_successfully }

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    # Each Toolwright process takes up to 10, and each of Temporal's services has its own pools.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: toolwright
      POSTGRES_PASSWORD: *password
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      # Over TCP, because the server that the image runs while it sets up listens only on a socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, toolwright]
      interval: 3s
      retries: 40

  temporal-schema:
    <<: *temporal-tools
    environment:
      SQL_PASSWORD: *password
    command:
      - |
        for pair in temporal:temporal temporal_visibility:visibility; do
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u toolwright --db $${pair%:*}"
          versions="/etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned"
          # The first update fails only on the first start, when there is no database yet.
          $$tool update-schema -d $$versions ||
            { $$tool create && $$tool setup-schema -v 0.0 && $$tool update-schema -d $$versions; }
        done
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:${TEMPORAL_VERSION:-1.30.1}
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: toolwright
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: config/dynamicconfig/toolwright.yaml
    volumes: ['./deploy/temporal.yaml:/etc/temporal/config/dynamicconfig/toolwright.yaml:ro']
    # Temporal and its Web UI have no authentication here, and whoever reaches them can approve anything.
    ports: ['127.0.0.1:7233:7233']
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 3s
      retries: 60
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    <<: *temporal-tools
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - |
        temporal operator namespace describe -n default || temporal operator namespace create -n default --retention 720h
        # A new namespace takes some seconds to reach every part of the server.
        for try in $$(seq 30); do
          temporal operator search-attribute create -n default \
            --name ToolwrightScope --type Keyword --name ToolwrightWaiting --type Bool && exit
          sleep 2
        done
        exit 1
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:${TEMPORAL_UI_VERSION:-2.34.0}
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ['127.0.0.1:8233:8080']
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, 'http://127.0.0.1:8080/']
      interval: 10s
    depends_on:
      temporal: { condition: service_healthy }

  worker:
    <<: *toolwright
    command: [worker, --log-format, json, --metrics, '0.0.0.0:9464']
    deploy: { replicas: 2 }
    # Keep it above the longest timeout of a write, which a stopping worker waits for.
    stop_grace_period: 2m
    healthcheck:
      test: [CMD, node, -e, 'fetch("http://127.0.0.1:9464/metrics").then(({ ok }) => process.exit(ok ? 0 : 1))']
      interval: 10s
      start_period: 30s

  serve:
    <<: *toolwright
    command: [serve, --host, 0.0.0.0, --port, '8234']
    ports: ['127.0.0.1:8234:8234']
    healthcheck:
      test: [CMD, node, -e, 'fetch("http://127.0.0.1:8234/health").then(({ ok }) => process.exit(ok ? 0 : 1))']
      interval: 10s
      start_period: 30s

volumes:
  postgres:
