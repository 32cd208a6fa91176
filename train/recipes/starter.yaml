# The shipped bundle. All but inception-b share one STFT with the gate.
base: gate
members:
  # The first round: lighter mixing, from ImageNet.
  - name: small-draft
    draft: true
    front_end: &low {bands: 96, corner_hz: 1750, range_db: 70, reference: background}
    network: &mobile {name: mobilenetv2_100.ra_in1k}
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

  - name: inception-a-draft
    draft: true
    front_end: &tall {bands: 139, corner_hz: 1750, range_db: 70, reference: background}
    network: &inception {name: inception_v3.tv_in1k, frozen_layers: 7}
    mixing: *chorus
    distance: {probability: 0.4}
    warping: *slight
    optimiser: {steps: 1800, batch_size: 24, learning_rate: 0.0008, weight_decay: 0.05, ranking_weight: 0.5}

  - name: inception-b-draft
    draft: true
    starts_from: inception-a-draft
    front_end: &fine {fft_size: 512, hop_size: 384, bands: 107, corner_hz: 1750, range_db: 70, reference: background}
    network: *inception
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
      speeds: &speeds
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

  # The second round: fainter birds, more of them at once, and birds that are on no list.
  - name: small-a
    starts_from: small-draft
    front_end: *low
    network: *mobile
    mixing: &soundscape
      foreground: {listed: 0.77, other: 0.12, stranger: 0.06, noise: 0.035, speech: 0.01, hiss: 0.005}
      overlays:
        - {pool: listed, count: 2, probability: 0.3, level_db: [-12, 2]}
        - {pool: other, probability: 0.2, level_db: [-15, 3]}
        - {pool: stranger, probability: 0.08, level_db: [-15, 3]}
        - {pool: other, part: noise_only, probability: 0.25, level_db: [-18, 5]}
        - {pool: bird, part: noise_only, probability: 0.25, level_db: [-22, -3]}
        - {pool: noise, probability: 0.3, level_db: [-20, 6]}
        - {pool: noise, probability: 0.08, level_db: [-12, 6], length: [0.1, 0.8]}
        - {pool: hiss, probability: 0.55, level_db: [-22, 10]}
        - {pool: speech, probability: 0.02, level_db: [-15, 5]}
      speeds: *speeds
      balance: 0.3
      follow_events: true
      short_probability: 0.15
    distance: &far {probability: 0.55, decay_s: [0.2, 1.5], echo_db: [-15, 8]}
    warping: &strong
      filter: nearest
      shift: 0.025
      stretch: 0.18
      time_pieces: {probability: 0.3, factor: [0.8, 1.25], piece: [5, 50]}
      band_pieces: {probability: 0.3, factor: [0.92, 1.08], piece: [5, 40]}
      mask: 0.1
      brightness: 0.3
      narrow_probability: 0.08
    optimiser: {steps: 3600, learning_rate: 0.0013, weight_decay: 0.05, warm_up: 0.03, ranking_weight: 0.5,
                validate_every: 900}

  - name: small-b
    starts_from: small-draft
    front_end: {fft_size: 512, hop_size: 384, bands: 80, corner_hz: 1750, range_db: 70, reference: background}
    network: *mobile
    mixing: *soundscape
    distance: *far
    warping: *strong
    optimiser: {steps: 3200, learning_rate: 0.0018, weight_decay: 0.05, warm_up: 0.03, ranking_weight: 0.5,
                validate_every: 800}

  # The third round. A MobileNetV2 learns four times as fast on a CPU, so the two teach the InceptionV3.
  - name: inception-a
    starts_from: inception-a-draft
    front_end: *tall
    network: &pupil {name: inception_v3.tv_in1k, frozen_layers: 7, dropout: 0.05}
    mixing: *soundscape
    distance: *far
    warping: *strong
    teaching: &taught {teachers: [small-a, small-b], share: 0.8}
    optimiser: &brief {steps: 1080, batch_size: 16, learning_rate: 0.0004, weight_decay: 0.05, warm_up: 0.03,
                       ranking_weight: 0.5, validate_every: 1080}

  - name: inception-b
    starts_from: inception-b-draft
    front_end: *fine
    network: *pupil
    mixing: *soundscape
    distance: *far
    warping: *strong
    teaching: *taught
    optimiser: *brief
