"""Measuring whether lists lead to visits, and comparing variants in experiments."""
