"""One module a family of signals. `families.py` lists them, and `base.py` says what a family is."""
