"""Bayesian inference for a sparse linear model, from training rows and leaderboard scores."""
