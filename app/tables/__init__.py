"""Reading and writing users' files. Nothing else parses them."""
