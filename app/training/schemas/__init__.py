"""Requests, pinned inputs and results of training."""
