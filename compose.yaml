# Settings come from a file named .env beside this one. docs/start-server.md says what goes into it.
name: compilewatch

x-compilewatch: &compilewatch
  build: .
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    COMPILEWATCH_SECRET_KEY: ${COMPILEWATCH_SECRET_KEY:?set it in .env}
    DATABASE_URL: postgresql://compilewatch:${POSTGRES_PASSWORD:?set it in .env}@postgres/compilewatch
    REDIS_URL: redis://redis
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  web:
    <<: *compilewatch
    command: [serve, --only, web, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000 # for a TLS proxy on this machine
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 2m

  worker:
    <<: *compilewatch
    command: [serve, --only, worker]

  beat:
    <<: *compilewatch
    command: [serve, --only, beat]

  postgres:
    image: postgres:15
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: compilewatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the temporary server of the first start answers on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, compilewatch]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # its messages only wake workers, so it keeps nothing
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  database:
