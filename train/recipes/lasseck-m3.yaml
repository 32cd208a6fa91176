# Lasseck (2018), model M3: longer chunks, more bands and another fold.
base: lasseck-m1
every_member:
  name: m3
  fold: 6
  front_end: {window_s: 6, fft_size: 1536, hop_size: 384, bands: 310, high_hz: 11000}
  scoring: {hop_s: 1.2}
  mixing: {jitter_s: 0.5}
