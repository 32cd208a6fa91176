"""Training: data, augmentation, networks, the loop and recipes."""
