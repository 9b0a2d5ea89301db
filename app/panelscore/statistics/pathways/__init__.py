"""Pathway analysis, offline: over-representation, and the impact of the compounds found."""

from panelscore.statistics.pathways.enrichment import Enriched, PathwayAnalysis, analyse
from panelscore.statistics.pathways.library import Pathway, read_gmt

__all__ = ["Enriched", "Pathway", "PathwayAnalysis", "analyse", "read_gmt"]
