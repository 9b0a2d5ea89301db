"""A labelled cohort in, a bundle and its study out."""
