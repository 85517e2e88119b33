"""Fitting and scoring each method of an evaluation, with a cache of finished work."""
