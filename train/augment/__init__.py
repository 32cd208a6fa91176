"""Augmentations of waveforms and of spectrograms."""
