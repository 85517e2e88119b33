"""`@kernel`, and the small compiled parts that know nothing of people or places."""
