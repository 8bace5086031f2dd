"""The model with a start: the team's files, and what the board corrects in them."""
