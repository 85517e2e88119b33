"""The rules that anyone would try first."""
