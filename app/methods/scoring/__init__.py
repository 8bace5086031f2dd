"""Metrics, and the rules by which a board shows them."""
