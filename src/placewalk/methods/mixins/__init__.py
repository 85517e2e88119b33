"""What several methods inherit: groups of parameters, each beside the code that reads it."""
