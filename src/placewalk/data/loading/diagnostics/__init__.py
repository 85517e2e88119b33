"""The checks that several tables share, the report of what they found, and the wording of refusals."""
