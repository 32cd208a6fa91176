# Adavanne, Drossos, Çakır and Virtanen (2017): three folds, which a bundle averages.
# Test mixing acts when --site is given. `features: bands` alone did best in the paper.
# An epoch of the paper's 12,552 training clips is about 400 steps.
folds: 5
members:
  - &first
    name: adavanne-a
    role: gate
    fold: 0
    front_end: {features: bands+peaks, rate_hz: 44100, window_s: 10, taper: hamming,
                fft_size: 1764, hop_size: 882, bands: 40, low_hz: 0, high_hz: 11000}
    network: {kind: cbrnn, filters: 8, dropout: 0.25, convolution_dropout: 0.25}
    mixing: {foreground: {listed: 0, bird: 0.5, noise: 0.4, speech: 0.1}, levelling: file,
             excuse_background: false}
    blending: {blocks: 0, site: 0.5, site_adds: true}
    optimiser: {loss: squared, schedule: constant, steps: 200000, learning_rate: 0.001,
                weight_decay: 0, gradient_limit: null, validate_every: 400, patience: 50, snapshots: 1}
  - {<<: *first, name: adavanne-b, fold: 1}
  - {<<: *first, name: adavanne-c, fold: 2}
