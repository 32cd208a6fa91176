"""Scoring a bundle against annotated recordings: annotations, metrics and the report."""
