"""A block of queries as arrays: vicinities, distances, the users' visits and friends, eligibility."""
