# Lasseck (2018), model M1. An epoch of the paper's 36,000 recordings is about 300 steps.
folds: 8
grouping: individual
equal_weights: true
members:
  - name: m1
    fold: 7
    front_end: {rate_hz: 22050, high_pass_hz: 2000, window_s: 5, fft_size: 1024, hop_size: 256,
                bands: 256, low_hz: 160, high_hz: 10300, range_db: 100, resize: [299, 299]}
    scoring: {hop_s: 1, pooling: mean_square}
    network: {name: inception_v3.tv_in1k, pooling: mean, dropout: 0.5, auxiliary_weight: 0.4}
    mixing:
      parts: {original: 0.5, birds_only: 0.25, low_quality: 0.25}
      levelling: file
      level_db: [-6, 0]
      label_overlays: false
      excuse_background: false
      overlays:
        - {pool: bird, part: noise_only, count: 2, level_db: [-20, 0]}
        - {pool: bird, part: atmos_only, count: 2, level_db: [-20, 0]}
        - {pool: same, count: 2, level_db: [-20, 0]}
      jitter_s: 0.45
      shift_probability: 1
      skip_probability: 0.43  # of the 70 % that are not rebuilt: 30 % of all
      reconstruction: {probability: 0.4}  # of the 75 % that are not BirdsOnly: 30 % of all
    warping:
      cut_bands: [10, 6]
      time_pieces: {probability: 0.5, factor: [0.9, 1.1], piece: [10, 100]}
      band_pieces: {probability: 0.4, factor: [0.95, 1.15], piece: [10, 100]}
      other_filter_probability: 0.15
      brightness: 0.3
      contrast: 0.3
    optimiser: {kind: nesterov, loss: softmax, schedule: stepped, steps: 100000, batch_size: 100,
                learning_rate: 0.01, weight_decay: 0.0001, step_factor: 0.215, lowest_rate: 0.000099,
                patience: 5, validate_every: 600, validate_on: whole, snapshots: 2, gradient_limit: null}
