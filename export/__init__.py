"""From checkpoints to a verified bundle."""
