"""Scoring that is stored, reviewed and released."""
