"""Background work, which the first worker of one replica at a time does for all."""
