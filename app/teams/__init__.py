"""Teams, their members and their tokens."""
