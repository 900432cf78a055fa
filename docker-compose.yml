name: voiceid

x-voiceid: &voiceid
  build: .
  env_file:
    - { path: .env, required: false }
  environment:
    VOICEID_DATA_DIR: /data
    VOICEID_DATABASE_URL: postgresql://voiceid@database/voiceid
    PGPASSWORD: ${POSTGRES_PASSWORD:-voiceid}
    VOICEID_API_KEY: ${VOICEID_API_KEY:-}
    VOICEID_ENCRYPTION_KEY: ${VOICEID_ENCRYPTION_KEY:-}
    VOICEID_RECORDING_THREADS: ${VOICEID_RECORDING_THREADS:-0}
    VOICEID_ENGINE: ${VOICEID_ENGINE:-}
  volumes:
    - data:/data
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  voiceid:
    <<: *voiceid
    ports:
      - ${VOICEID_PUBLISH:-127.0.0.1:8000}:8000
    depends_on:
      database: { condition: service_healthy }
      campplus: { condition: service_completed_successfully }
    restart: unless-stopped
    stop_grace_period: 30s

  # Works on queued recordings. Add more with --scale worker=N.
  worker:
    <<: *voiceid
    command: [voiceid, worker]
    depends_on:
      database: { condition: service_healthy }
      campplus: { condition: service_completed_successfully }
    healthcheck: { disable: true }
    restart: unless-stopped

  # Runs once. It always succeeds: without its models, the service starts on compact.
  campplus:
    <<: *voiceid
    command: [sh, -c, "timeout 300 voiceid models pull segmentation campplus || true"]
    depends_on:
      database: { condition: service_healthy }
    healthcheck: { disable: true }

  # Reachable only from these services.
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: voiceid
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-voiceid}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the first start runs a temporary server on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, voiceid]
      interval: 2s
      retries: 60
    restart: unless-stopped

volumes:
  data:
  database:
