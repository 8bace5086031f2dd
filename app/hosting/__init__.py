"""Entering and scoring files, teams and boards."""
