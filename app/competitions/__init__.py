"""A competition's rules, its tables at one moment, and what suits it."""
