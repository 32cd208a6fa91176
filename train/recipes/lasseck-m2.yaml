# Lasseck (2018), model M2: unfiltered, at 44.1 kHz, with each channel on its own.
base: lasseck-m1
every_member:
  name: m2
  front_end: {rate_hz: 44100, high_pass_hz: 0, fft_size: 4096, hop_size: 512, high_hz: 11000}
  scoring: {channels: each}
