services:
  leadline:
    build: .
    init: true
    restart: unless-stopped
    environment:
      # If it is unset, the first start makes one: docker compose exec leadline cat /data/admin-token
      - LEADLINE_ADMIN_TOKEN
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - data:/data

volumes:
  data:
