"""Models, connections and migrations."""
