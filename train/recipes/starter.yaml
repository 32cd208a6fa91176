# The shipped bundle. All but its last member share one STFT with the gate.
base: gate
members:
  - name: small
    front_end: {bands: 96, corner_hz: 1750, range_db: 70, reference: background}
    network: {name: mobilenetv2_100.ra_in1k}
    mixing: &chorus
      foreground: {listed: 0.82, other: 0.12, noise: 0.04, speech: 0.015, hiss: 0.005}
      overlays:
        - {pool: listed, probability: 0.3, level_db: [-15, 0]}
        - {pool: same, probability: 0.15, level_db: [-15, 0]}
        - {pool: other, probability: 0.2, level_db: [-20, 0]}
        - {pool: noise, probability: 0.35, level_db: [-25, 3]}
        - {pool: hiss, probability: 0.5, level_db: [-30, 3]}
        - {pool: speech, probability: 0.03, level_db: [-15, 5]}
      balance: 0.4
      follow_events: true
      short_probability: 0.15
    distance: {probability: 0.4}
    warping: &slight {filter: nearest, shift: 0.015, stretch: 0.12, brightness: 0.25, narrow_probability: 0.08}
    optimiser: {steps: 4000, learning_rate: 0.002, weight_decay: 0.05, ranking_weight: 0.5}

  - name: inception-a
    front_end: {bands: 139, corner_hz: 1750, range_db: 70, reference: background}
    network: {name: inception_v3.tv_in1k, frozen_layers: 7}
    mixing: *chorus
    distance: {probability: 0.4}
    warping: *slight
    optimiser: {steps: 1800, batch_size: 24, learning_rate: 0.0008, weight_decay: 0.05, ranking_weight: 0.5}

  - name: inception-b  # finer in time, and it hears birds that are on no list
    starts_from: inception-a
    front_end: {fft_size: 512, hop_size: 384, bands: 107, corner_hz: 1750, range_db: 70, reference: background}
    network: {name: inception_v3.tv_in1k, frozen_layers: 7}
    mixing:
      foreground: {hiss: 0.005, listed: 0.76, noise: 0.035, other: 0.12, speech: 0.01, stranger: 0.07}
      overlays:
        - {pool: listed, probability: 0.35, level_db: [-12, 0]}
        - {pool: other, probability: 0.15, level_db: [-18, 0]}
        - {pool: stranger, probability: 0.1, level_db: [-18, 0]}
        - {pool: bird, part: noise_only, probability: 0.35, level_db: [-22, 0]}
        - {pool: noise, probability: 0.3, level_db: [-22, 3]}
        - {pool: hiss, probability: 0.5, level_db: [-28, 5]}
        - {pool: speech, probability: 0.03, level_db: [-15, 5]}
      speeds:
        stranger: [0.625, 0.7, 1.4, 1.6, -0.75, -1.33]
        other: [1, 1, 1, 1, 0.85, 1.2]
        noise: [1, 1, 1, 1, 1, 0.6, 1.5, -2]
      balance: 0.35
      follow_events: true
      short_probability: 0.15
    distance: {probability: 0.45}
    warping: *slight
    optimiser: {steps: 1500, batch_size: 24, learning_rate: 0.0006, weight_decay: 0.05, warm_up: 0.03,
                ranking_weight: 0.5, validate_every: 750}
