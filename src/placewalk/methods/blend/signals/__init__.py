"""One module for each family of signals.

A family declares `SIGNALS`, which describe a candidate and name the reason that each supports, and `CONTEXT`, which
describes the query. Its `compute` fills them in with values of 0 or more, of which the network sees log(1 + value).
A family with statistics of its own has an `update` that adds one check-in to them.
"""
