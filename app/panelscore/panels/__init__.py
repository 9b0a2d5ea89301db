"""Files or JSON in, one validated Panel out."""
