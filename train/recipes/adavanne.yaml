# Adavanne, Drossos, Çakır and Virtanen (2017): three folds, which a bundle averages.
# Test mixing acts when --site is given. `features: bands` alone did best in the paper.
folds: 5
members:
  - &first
    name: adavanne-a
    role: gate
    fold: 0
    front_end: {features: bands+peaks, rate_hz: 44100, window_s: 10, taper: hamming,
                fft_size: 1764, hop_size: 882, bands: 40, low_hz: 0, high_hz: 11000}
    network: {kind: cbrnn, filters: 8, dropout: 0.25}
    mixing: {foreground: {listed: 0, bird: 0.5, noise: 0.4, speech: 0.1}, levelling: file}
    blending: {blocks: 0, site: 0.5}
    optimiser: {loss: squared, schedule: constant, steps: 50000, learning_rate: 0.001,
                weight_decay: 0, validate_every: 100, patience: 50, snapshots: 1}
  - {<<: *first, name: adavanne-b, fold: 1}
  - {<<: *first, name: adavanne-c, fold: 2}
