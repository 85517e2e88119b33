"""Reads the venue table: its rows, which column is the id, and each venue's details in their stored forms."""
