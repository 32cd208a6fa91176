"""The recordings to learn from: reading, folds, segmentation and the audio cache."""
