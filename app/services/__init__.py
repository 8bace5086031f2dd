"""Use cases. They work inside a transaction that the caller opens and commits."""
