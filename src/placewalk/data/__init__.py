"""Files and tables in, one immutable Dataset out."""
