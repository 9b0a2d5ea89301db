"""Frozen models: a Panel and a Model in, Results out."""
