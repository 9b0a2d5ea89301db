# See docs/deploy.md. There is no default password: put POSTGRES_PASSWORD in a file named .env.

x-panelscore: &panelscore
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  tmpfs: [/tmp]
  volumes: [data:/data]
  stop_grace_period: 30s
  depends_on:
    database:
      condition: service_healthy
  environment:
    PANELSCORE_DATABASE_URL: postgresql://panelscore@database/panelscore
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Put a long random POSTGRES_PASSWORD in .env}
    PANELSCORE_PUBLIC_URL: ${PANELSCORE_PUBLIC_URL:-}
    # A proxy on the host reaches the container from Docker's own network.
    FORWARDED_ALLOW_IPS: 172.16.0.0/12,192.168.0.0/16

services:
  app:
    <<: *panelscore
    command: [serve, --host, 0.0.0.0, --workers, "2", --no-worker]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/health/ready")
      interval: 15s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *panelscore
    command: [worker]
    healthcheck:
      # Succeeds only if this container can reach the database.
      test: [CMD, panelscore, keys, list]
      interval: 60s
      timeout: 30s

  database:
    image: postgres:15
    restart: unless-stopped
    user: postgres
    volumes: [database:/var/lib/postgresql/data]
    environment:
      POSTGRES_USER: panelscore
      POSTGRES_PASSWORD: *password
    healthcheck:
      # Over TCP, since the server that first creates the database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, panelscore]
      interval: 5s
      retries: 20

volumes:
  data:
  database:
