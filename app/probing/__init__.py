"""Probes, blends, forecasts and rehearsals."""
