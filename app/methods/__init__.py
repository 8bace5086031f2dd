"""Pure computation: arrays in, dataclasses out."""
