"""Analysing archives: in one process, in several or on Ray, and resuming."""
