# The service with PostgreSQL for its writes. From this folder, with PLACEWALK_API_KEY and POSTGRES_PASSWORD set:
#
#   docker compose run --rm --volume "$PWD/data:/data:ro" placewalk fit /data/checkins.csv --out city.placewalk
#   docker compose up --detach
name: placewalk

services:
  placewalk:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, city.placewalk, --host, 0.0.0.0, --workers, "2", --refit-every, 6h]
    environment:
      PLACEWALK_API_KEY: ${PLACEWALK_API_KEY:?Set it to a long random secret}
      PLACEWALK_DATABASE: postgresql://placewalk@database/placewalk
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it to a long random secret}
    ports:
      - 127.0.0.1:8000:8000 # The service speaks plain HTTP, so publish it through a proxy with TLS.
    volumes:
      - models:/models
    depends_on:
      database:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 35s

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: placewalk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to a long random secret}
    volumes:
      - writes:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, placewalk]
      interval: 5s
    restart: unless-stopped

volumes:
  models:
  writes:
