"""Similar users, similar venues and PageRank."""
