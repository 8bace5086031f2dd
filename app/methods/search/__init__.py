"""Searching a portfolio of learners, and blending those that help."""
