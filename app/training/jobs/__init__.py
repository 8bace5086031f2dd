"""What the workers do for training."""
