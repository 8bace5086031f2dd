"""The commands that only talk to a service."""
