"""Audio: decoding, recorders' metadata, live feeds and the ring buffer."""
