"""Uploading a competition's tables, and checking them against each other."""
