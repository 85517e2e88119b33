"""Protocols, metrics, significance, sweeps and the report."""
