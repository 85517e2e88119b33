"""Training node embeddings: skip-gram, edge sampling and what they share."""
