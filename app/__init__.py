"""Leadline: a ledger, blender and scorer for prediction competitions."""
