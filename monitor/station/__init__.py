"""The daemon: live sources, their supervision, effort and health."""
