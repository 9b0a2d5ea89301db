"""Batch QC: the controls of a run, the rules that they must meet, and pool normalisation."""
