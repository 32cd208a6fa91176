"""Decoding, sources and the ring buffer."""
