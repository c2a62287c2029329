"""The networks. They turn a batch into scores, and know nothing of text or files."""
