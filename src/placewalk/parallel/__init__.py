"""Long work: its context, and sharing it among threads or machines."""
