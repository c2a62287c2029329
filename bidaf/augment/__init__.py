"""Making more training data out of the data at hand."""
