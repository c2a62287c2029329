"""Finding the passages of a folder that bear on a question. Nothing here needs torch."""
