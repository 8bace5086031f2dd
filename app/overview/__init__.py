"""Where a team stands, and what it should do next."""
