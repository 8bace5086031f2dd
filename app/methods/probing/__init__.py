"""Turning the scores of leaderboard probes into coefficients."""
