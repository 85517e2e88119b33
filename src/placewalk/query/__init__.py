"""A block of queries as arrays: vicinities, distances, the askers' visits and friends, eligibility."""
