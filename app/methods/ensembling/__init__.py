"""Combining submissions."""
