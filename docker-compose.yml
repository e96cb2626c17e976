# Needs MEDLEY_ADMIN_KEY and POSTGRES_PASSWORD, from the environment or a .env file: see docs/operations.md.
name: medley

x-medley: &medley
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local # rotates, unlike the default
  volumes:
    - data:/var/lib/medley
  depends_on:
    postgres:
      condition: service_healthy

x-database: &database
  MEDLEY_DATABASE_URL: postgresql://medley@postgres/medley
  # Kept out of the URL, where some characters would need escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it to a secret such as the output of openssl rand -hex 24}

services:
  api:
    <<: *medley
    command: [serve, --host, 0.0.0.0, --port, "8000", --workers, "${MEDLEY_WORKERS:-2}", --no-trainer]
    environment:
      <<: *database
      MEDLEY_ADMIN_KEY: ${MEDLEY_ADMIN_KEY:?set it to a secret such as the output of openssl rand -hex 24}
      MEDLEY_API_KEY: ${MEDLEY_API_KEY:-}
      MEDLEY_CORS_ORIGINS: ${MEDLEY_CORS_ORIGINS:-}
      MEDLEY_MAX_BODY_SIZE: ${MEDLEY_MAX_BODY_SIZE:-}
      MEDLEY_MAX_UPLOAD_SIZE: ${MEDLEY_MAX_UPLOAD_SIZE:-}
      MEDLEY_LOG_LEVEL: ${MEDLEY_LOG_LEVEL:-}
    ports:
      - 127.0.0.1:8000:8000

  trainer:
    <<: *medley
    command: [trainer]
    environment: *database
    healthcheck:
      test: [CMD, medley, trainer, --check] # the image's check asks the API
      interval: 10s
      timeout: 10s
      start_period: 2m

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    logging: *logging
    environment:
      POSTGRES_USER: medley
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the temporary server of the first start listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, medley]
      interval: 5s
      start_period: 1m

volumes:
  data:
  postgres:
