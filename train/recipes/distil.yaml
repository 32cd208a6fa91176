# One small network that learns a teacher's scores. It needs --audio, --teacher and a place.
# Any --data and --noise are mixed in too.
teacher_window: true
members:
  - name: student
    front_end: {bands: 96, corner_hz: 1750, range_db: 70, reference: background}
    network: {name: mobilenetv2_100.ra_in1k, dropout: 0.1}
    mixing:
      foreground: {unlabelled: 0.6, listed: 0.3, other: 0.05, noise: 0.04, hiss: 0.01}
      overlays:
        - {pool: unlabelled, probability: 0.25, level_db: [-10, 0]}
        - {pool: listed, probability: 0.2, level_db: [-12, 0]}
        - {pool: noise, probability: 0.25, level_db: [-25, 0]}
        - {pool: hiss, probability: 0.35, level_db: [-30, -3]}
      balance: 0.4
      follow_events: true
      short_probability: 0.03
    distance: {probability: 0.25}
    warping: {filter: nearest, shift: 0.015, stretch: 0.1, brightness: 0.25, narrow_probability: 0.05}
    teaching: {share: 0.7}
    optimiser: {steps: 10000, learning_rate: 0.002, weight_decay: 0.05, ranking_weight: 0.5, validate_every: 1000}
