# The starter's four members at full size, for a GPU. Two large teachers learn the labels, and then
# teach them. It has not been trained to its end: the shipped weights come from the recipe `starter`.
base: gate
every_member:
  optimiser: {batch_size: 128}
members:
  - &teacher
    name: teacher-a
    draft: true
    front_end: {hop_size: 384, bands: 128, corner_hz: 1750, range_db: 70, reference: background}
    network: {name: tf_efficientnetv2_s.in21k, dropout: 0.3, stochastic_depth: 0.2}
    mixing: &soundscape
      foreground: {listed: 0.72, other: 0.18, stranger: 0.05, noise: 0.035, speech: 0.01, hiss: 0.005}
      overlays:
        - {pool: listed, count: 2, probability: 0.3, level_db: [-12, 2]}
        - {pool: other, probability: 0.25, level_db: [-15, 3]}
        - {pool: stranger, probability: 0.08, level_db: [-15, 3]}
        - {pool: other, part: noise_only, probability: 0.25, level_db: [-18, 5]}
        - {pool: bird, part: noise_only, probability: 0.25, level_db: [-22, -3]}
        - {pool: noise, probability: 0.3, level_db: [-20, 6]}
        - {pool: noise, probability: 0.08, level_db: [-12, 6], length: [0.1, 0.8]}
        - {pool: hiss, probability: 0.55, level_db: [-22, 10]}
        - {pool: speech, probability: 0.02, level_db: [-15, 5]}
      speeds:
        stranger: [0.625, 0.7, 1.4, 1.6, -0.75, -1.33]
        other: [1, 1, 1, 1, 0.85, 1.2]
        noise: [1, 1, 1, 1, 1, 0.6, 1.5, -2]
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
    optimiser: &cycle {steps: 2600, batch_size: 128, learning_rate: 0.001, weight_decay: 0.05, warm_up: 0.06,
                       ranking_weight: 0.5, validate_every: 1300}

  - <<: *teacher
    name: teacher-b
    front_end: {fft_size: 512, hop_size: 384, bands: 128, corner_hz: 1750, range_db: 70, reference: background}

  # Each of these shares its STFT with the gate, or with the other one that has the shorter FFT.
  - &student
    name: small-a
    front_end: {bands: 96, corner_hz: 1750, range_db: 70, reference: background}
    network: {name: mobilenetv2_100.ra_in1k, dropout: 0.05}
    mixing: *soundscape
    distance: *far
    warping: *strong
    teaching: {teachers: [teacher-a, teacher-b], share: 0.85}
    optimiser: {<<: *cycle, steps: 3200, learning_rate: 0.003, validate_every: 3200}

  - <<: *student
    name: small-b
    front_end: {fft_size: 512, hop_size: 384, bands: 80, corner_hz: 1750, range_db: 70, reference: background}

  - &inception
    <<: *student
    name: inception-a
    front_end: {bands: 139, corner_hz: 1750, range_db: 70, reference: background}
    network: {name: inception_v3.tv_in1k, dropout: 0.1}
    optimiser: {<<: *cycle, steps: 3200, validate_every: 3200}

  - <<: *inception
    name: inception-b
    front_end: {fft_size: 512, hop_size: 384, bands: 107, corner_hz: 1750, range_db: 70, reference: background}
