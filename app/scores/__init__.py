"""Recording the scores that an outside site gave."""
