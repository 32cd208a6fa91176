# A station and its broker. docs/how-to/deploy.md says how to make the two files in secrets/.
services:
  mosquitto:
    image: eclipse-mosquitto:2
    restart: unless-stopped
    ports: ["127.0.0.1:1883:1883"]  # add TLS to mosquitto.conf before opening this to a network
    volumes:
      - ./mosquitto/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - ./mosquitto/acl:/mosquitto/config/acl:ro
      - ./secrets/passwords:/mosquitto/config/passwords:ro
      - broker:/mosquitto/data

  station:
    build: {context: .., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    depends_on: [mosquitto]
    init: true
    stop_grace_period: 20s
    command: [run, --config, /etc/songpost.yaml, --data-dir, /data, --mqtt, "mqtt://garden@mosquitto", --host, 0.0.0.0]
    env_file: secrets/station.env
    environment:
      # The broker is reached only inside this machine, and the dashboard's port is on loopback.
      SONGPOST_ALLOW_CLEARTEXT: mqtt,dashboard
    # `devices:` would copy /dev/snd once, and miss a microphone that is plugged in later.
    device_cgroup_rules: ["c 116:* rw"]  # ALSA's devices
    group_add: ["${AUDIO_GID:-29}"]  # the host's group `audio`
    ports: ["127.0.0.1:8470:8470"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    volumes:
      - ./songpost.yaml:/etc/songpost.yaml:ro
      - /dev/snd:/dev/snd
      - station:/data  # records, and pulled models

volumes:
  broker:
  station:
