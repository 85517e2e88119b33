"""The word lists that give categories their meaning, and the way that text is matched against them."""
