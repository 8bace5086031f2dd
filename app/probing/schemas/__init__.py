"""Requests, pinned inputs and results of probing."""
