"""The training loop: batches, the step, validation and plots."""
