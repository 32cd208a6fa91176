# The shipped gate and its sibling that hears speech. With --site, the gate adapts to that audio.
members:
  - name: gate
    role: gate
    front_end: {bands: 48, corner_hz: 1750, range_db: 70, reference: background}
    network: {kind: cbrnn, filters: 24, dropout: 0.1}
    mixing:
      foreground: {listed: 0.35, other: 0.15, noise: 0.32, speech: 0.06, hiss: 0.12}
      overlays:
        - {pool: noise, probability: 0.5, level_db: [-25, 8]}
        - {pool: hiss, probability: 0.6, level_db: [-25, 8]}
        - {pool: speech, probability: 0.08, level_db: [-15, 8]}
      balance: 0.4
      follow_events: true
      short_probability: 0.15
      speeds: {noise: [1, 1, 1, 1, 0.6, 0.8, 1.3, -1.6]}
    distance: {probability: 0.5}
    warping: {filter: nearest, shift: 0.03, stretch: 0.15, brightness: 0.2, narrow_probability: 0.2}
    blending: {site: 0.3, site_quiet: 0.3}
    optimiser: {steps: 4000, learning_rate: 0.006, validate_every: 1000}

  - name: speech
    role: speech
    front_end: {rate_hz: 8000, fft_size: 384, hop_size: 128, bands: 48, low_hz: 80, high_hz: 3600,
                range_db: 70, reference: background}
    network: {kind: cbrnn, filters: 24, dropout: 0.1}
    mixing:
      foreground: {listed: 0.55, other: 0.2, noise: 0.2, hiss: 0.05}
      overlays:
        - {pool: speech, probability: 0.25, level_db: [-12, 15]}
        - {pool: speech, probability: 0.25, level_db: [-8, 15], length: [0.25, 0.7]}
        - {pool: noise, probability: 0.2, level_db: [-25, 0]}
        - {pool: hiss, probability: 0.4, level_db: [-35, -6]}
      balance: 0.4
      short_probability: 0.15
    warping: {filter: nearest, shift: 0.03, stretch: 0.15, brightness: 0.2}
    optimiser: {steps: 1500, learning_rate: 0.006, validate_every: 500}
