"""From examples to tensors: tokens, word vectors, windows and batches."""
