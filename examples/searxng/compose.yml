services:
  searxng:
    image: searxng/searxng:latest
    restart: unless-stopped
    ports:
      - 127.0.0.1:8888:8080 # this computer only
    environment:
      SEARXNG_SECRET: ${SEARXNG_SECRET:?set it to any long random text}
    volumes:
      - ./${SEARXNG_SETTINGS:-settings.yml}:/etc/searxng/settings.yml:ro
