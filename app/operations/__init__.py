"""Health, metrics, backups and upgrades."""
