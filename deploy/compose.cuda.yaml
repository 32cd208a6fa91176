# Gives the station an NVIDIA GPU. The host needs the driver and the NVIDIA Container Toolkit.
#   docker compose -f compose.yaml -f compose.cuda.yaml up -d --build
services:
  station:
    build:
      args: {EXTRAS: "[cuda]"}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
