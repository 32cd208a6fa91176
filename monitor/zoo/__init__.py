"""Published classifiers as bundles: importing them from disk, and pulling them from their hubs."""
