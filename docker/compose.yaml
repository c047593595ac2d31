# From the repository's root: docker compose -f docker/compose.yaml up --build
name: sectional

services:
  sectional:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    image: sectional
    # Passed through when set. Without them, the first start writes a password for `admin` to /data/first-password.
    environment:
      - COUCHDB_USER
      - COUCHDB_PASSWORD
    ports:
      - 127.0.0.1:5984:5984
    volumes:
      - data:/data
    restart: unless-stopped

volumes:
  data:
