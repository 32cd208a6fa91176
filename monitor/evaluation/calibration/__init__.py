"""Fitting a bundle to audio: its confidence, its default threshold, its gate and its early exits."""
