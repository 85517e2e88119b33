"""Replacing a served model safely: watching its file, judging a new one, and keeping the last good one."""
