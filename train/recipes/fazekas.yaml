# Fazekas, Schindler, Lidy and Rauber (2017): the two FFT sizes, which a bundle averages.
# Each trains on nine tenths of the data, and then for a "day" of 75,000 steps on all of it.
folds: 10
grouping: individual
equal_weights: true
members:
  - &fft256
    name: fazekas-256-draft
    draft: true
    front_end: {rate_hz: 44100, window_s: 0.74304, fft_size: 256, hop_size: 64,
                bands: 80, low_hz: 0, high_hz: 11000}
    scoring: {hop_s: 0.37152, pooling: mean}
    network: {kind: fazekas, filters: 32, dropout: 0.4, reads_context: true}
    mixing:
      segmentation: fazekas
      parts: {original: 0, birds_only: 1}
      levelling: file
      level_db: [-0.45, 0.42]  # 5 % either way
      label_overlays: false
      excuse_background: false
      overlays:
        - {pool: bird, part: noise_only, count: 4, probability: 0.75, level_db: [-0.9, 0.8]}
        - {pool: same, part: birds_only, probability: 0.7, level_db: [-14, -4.4]}  # 20 to 60 %
        - {pool: neighbour, part: birds_only, probability: 0.3, level_db: [-12, -9.1]}  # 25 to 35 %
      shift_probability: 1
    warping: {filter: bilinear, pitch: 0.05}
    optimiser: &sgd {kind: nesterov, loss: softmax, schedule: constant, steps: 300000, batch_size: 16,
                     learning_rate: 0.001, weight_decay: 0, gradient_limit: null, validate_every: 5000}
  - &fft512
    <<: *fft256
    name: fazekas-512-draft
    front_end: {rate_hz: 44100, window_s: 1.48608, fft_size: 512, hop_size: 128,
                bands: 80, low_hz: 0, high_hz: 11000}
    scoring: {hop_s: 0.74304, pooling: mean}
    optimiser: {<<: *sgd, steps: 225000}
  - {<<: *fft256, name: fazekas-256, starts_from: fazekas-256-draft, draft: false, fold: null,
     optimiser: {<<: *sgd, steps: 75000}}
  - {<<: *fft512, name: fazekas-512, starts_from: fazekas-512-draft, draft: false, fold: null,
     optimiser: {<<: *sgd, steps: 75000}}
