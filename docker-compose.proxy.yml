# Replicas behind Caddy, with HTTPS:
#   docker compose -f docker-compose.yml -f docker-compose.proxy.yml up
services:
  voiceid:
    ports: !reset []
    deploy:
      replicas: ${VOICEID_REPLICAS:-2}

  proxy:
    image: caddy:2.11
    environment:
      VOICEID_DOMAIN: ${VOICEID_DOMAIN:-localhost}
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    depends_on:
      voiceid: { condition: service_healthy }
    restart: unless-stopped

volumes:
  certificates:
