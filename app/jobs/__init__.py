"""Jobs: their kinds and states, and the workers that run them."""
