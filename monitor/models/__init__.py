"""Bundles, front ends and inference sessions."""
