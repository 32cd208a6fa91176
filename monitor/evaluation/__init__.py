"""Annotations, metrics and the fitting of a bundle."""
