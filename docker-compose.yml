# Set POSTGRES_PASSWORD first, in a file `.env` beside this one. See docs/deployment.md.

x-leadline: &leadline
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  environment:
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose one and put it in .env}
  env_file:
    - compose-defaults.env
    - path: leadline.env
      required: false
  volumes:
    - files:/data
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: leadline
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # By TCP, since the first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, leadline]
      interval: 2s
      retries: 30

  migrate:
    <<: *leadline
    command: [leadline, migrate]
    restart: "no"
    healthcheck:
      disable: true
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *leadline
    command: [leadline, api, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${LEADLINE_PUBLISH:-127.0.0.1:8000}:8000

  worker:
    <<: *leadline
    command: [leadline, worker]
    healthcheck:
      disable: true
    deploy:
      replicas: 2

volumes:
  database:
  files:
