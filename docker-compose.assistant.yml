# Speech-to-text for Home Assistant that knows who is speaking:
#   docker compose -f docker-compose.yml -f docker-compose.assistant.yml up
services:
  whisper:
    image: rhasspy/wyoming-whisper
    command: [--model, "${WHISPER_MODEL:-tiny-int8}", --language, "${WHISPER_LANGUAGE:-en}"]
    volumes:
      - whisper:/data
    restart: unless-stopped

  wyoming:
    build: .
    entrypoint:
      - voiceid
      - wyoming
      - --listen=tcp://0.0.0.0:10301
      - --upstream=tcp://whisper:10300
      - --url=http://voiceid:8000
    command:
      - "--template={name}: {text}"
    environment:
      VOICEID_API_KEY: ${VOICEID_API_KEY:?Put VOICEID_API_KEY in .env}
    ports:
      - ${WYOMING_PUBLISH:-127.0.0.1:10301}:10301
    depends_on: [voiceid, whisper]
    healthcheck: { disable: true }
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  whisper:
