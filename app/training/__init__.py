"""Models, ensembles and event features."""
