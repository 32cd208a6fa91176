# The papers' comparisons, reduced to fit a CPU: smaller images and networks, and a short AdamW
# cycle in place of days of SGD. For the papers' own sizes, remove each `every_member`.
rows:
  lasseck-all:
    recipe: &lasseck
      base: lasseck-m1
      every_member:
        front_end: {hop_size: 512, bands: 128, resize: [80, 160]}
        scoring: {hop_s: 5}
        network: {name: mobilenetv2_100.ra_in1k, auxiliary_weight: 0, dropout: 0.2}
        warping: {cut_bands: [5, 3], time_pieces: {piece: [5, 50]}, band_pieces: {piece: [5, 50]}}
        optimiser: &short {kind: adamw, schedule: one_cycle, steps: 1200, batch_size: 32, learning_rate: 0.002,
                           weight_decay: 0.01, patience: null, snapshots: 0, validate_every: 600,
                           gradient_limit: 5}
  lasseck-no-noise:
    recipe: *lasseck
    member:
      mixing: {overlays: [{pool: same, count: 2, level_db: [-20, 0]}]}
  lasseck-none:
    recipe: *lasseck
    member:
      mixing: {parts: {birds_only: 0, low_quality: 0}, overlays: [], level_db: [0, 0], jitter_s: 0,
               shift_probability: 0, skip_probability: 0, reconstruction: {probability: 0}}
      warping: {cut_bands: [0, 0], time_pieces: {probability: 0}, band_pieces: {probability: 0},
                other_filter_probability: 0, brightness: 0, contrast: 0}

  fazekas-metadata:
    recipe: &fazekas
      base: fazekas
      every_member:
        draft: false
        front_end: {rate_hz: 22050, window_s: 1.48608, fft_size: 256, hop_size: 128, bands: 64}
        scoring: {hop_s: 0.74304}
        network: {filters: 16}
        optimiser: {<<: *short, steps: 3000, learning_rate: 0.001, validate_every: 1500}
  fazekas-audio-only:
    recipe: *fazekas
    member: {network: {reads_context: false}}

  adavanne-plain:
    recipe: &adavanne
      base: adavanne
      every_member:
        front_end: {features: bands, rate_hz: 22050, fft_size: 882, hop_size: 441}
        optimiser: {steps: 1000, learning_rate: 0.005, validate_every: 250}
  adavanne-test-mixing:
    recipe: *adavanne
    with_site: true
