"""What the workers do for probing."""
