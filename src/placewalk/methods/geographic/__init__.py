"""Geographic kernels and their fusions."""
