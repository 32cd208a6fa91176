# Every key is optional. Relative paths are relative to this file. A commented line shows the
# default, unless it says "for example".

station: garden            # in topics: songpost/garden/...
sources:
  - mic                    # the default microphone
  # For example:
  # - {name: pond, spec: "mic:USB Audio", channels: [1, 2]}
  # - {name: nest-box, spec: "rtsp://user:password@camera.local/stream", allow_cleartext: true}
  # - {name: marsh, spec: "https://radio.local/live.mp3", ca_file: ca.pem}
  # - name: card
  #   spec: /media/recorder
  #   site: {name: Oak Wood, latitude: 46.8, longitude: 5.8, elevation_m: 610, timezone: UTC+2}

# For example. The place filters species and gives sunrise; no MQTT message carries it.
# latitude: 46.7
# longitude: 5.9
# elevation_m: 550
# timezone: Europe/Paris   # of the station's days, and of files that state none

# model: starter           # or a pulled model's name, or a bundle's folder
# min_occurrence: 0.03     # how likely a range model must find a species
# prefer_recorded_place: false   # true lets a recording's own place win
# overlap_s: 0             # of a published model's windows
# exhaustive: false
# embeddings: true         # store what `songpost search` needs; by default a station does not
# device: auto             # cpu or cuda
# audit_share: 0.02        # of the intervals that the gate skips, analysed anyway
# miss_budget: 0.02        # the gate opens wider when it misses more
# log_format: text         # or json

# For example. By default the bundle's threshold and interval hold.
# min_confidence: 0.8
# thresholds: thresholds.csv   # by default the one in data_dir, if it exists
# species_list: species.txt
# language: de                 # of the birds' names, once `songpost setup` has installed them
# species_names: names.txt     # your own, as lines of Turdus merula_Amsel
# interval_s: 5
# channels: [1]
# workers: 2
# data_dir: /var/lib/songpost

mqtt:
  protocol: auto           # MQTT 5 where the broker has it; or "5", "3.1.1"
  keepalive_s: 15
  max_rate_hz: 500         # messages a second, out of a backlog
  broker_autosave_s: 60    # as in mosquitto/mosquitto.conf; the default is 0
  home_assistant: false
  allow_cleartext: false   # true lets the password go to another machine over mqtt://
  # For example. With no url, the broker at 127.0.0.1:1883 is used, or started.
  # url: mqtts://broker.local:8883
  # username: garden
  # password_file: mqtt-password   # or `password`, or SONGPOST_MQTT_PASSWORD
  # ca_file: ca.pem
  # cert_file: garden.pem
  # key_file: garden.key
  # birdnet_topic: birdnet         # also publish in BirdNET-Go's format

dashboard:
  enabled: true
  host: 127.0.0.1          # any other address needs a password
  port: 8470
  allow_cleartext: false   # true lets other machines log in over plain http://
  # For example:
  # password_file: dashboard-password   # or SONGPOST_DASHBOARD_PASSWORD
  # cert_file: dashboard.pem
  # key_file: dashboard.key

clips:
  enabled: true
  lead_in_s: 2
  quota_mb: 2000
  keep_free_mb: 100        # clips make way before the disk has less
  keep_speech: false

alerts:                    # off until it has urls
  new_species: true
  back_after_days: 30
  troubles: true           # deaf, behind or short of disk, and then well again
  trouble_after_s: 600
  max_per_hour: 3
  attach_clips: true
  allow_cleartext: false   # true lets a token go to another machine unencrypted
  # For example:
  # urls: ["ntfys://ntfy.example.org/garden-birds"]
  # watch_list: [Tyto alba, Common Cuckoo]
  # quiet_hours: 22:00-07:00
  # digest_at: "20:00"

# For example. It sends the station's coordinates and clips to BirdWeather, and needs BirdNET.
# birdweather: {token_file: birdweather-token}
