"""The graph embeddings that SgWalk is measured against."""
