"""The model with no start: a sparse linear fit to the training rows and the scores."""
