"""The ranges that the guards hold each analyte to: possible, usual and believable."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from panelscore.basics import Bools, Floats
from panelscore.panels.analytes import Analyte
from panelscore.scoring.arrays import LARGEST_VALUE
from panelscore.scoring.bundles.manifest import Manifest
from panelscore.scoring.bundles.profile import Profile, profile_from_quantiles


@dataclass(frozen=True)
class Span:
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Limits:
    """Each analyte's kind, and the ranges that its values are checked against."""

    is_abundance: Bools
    is_measured: Bools
    is_required: Bools
    whole: tuple[int, ...]  # the columns that take only whole numbers
    possible: Span
    central: Span  # the training 5th to 95th percentiles
    usual: Span
    believable: Span
    profile: Profile | None  # of the abundances, for the guards against dilutions and slips

    @cached_property
    def bounds(self) -> Floats:
        """The four spans as one array, for compiled code."""
        spans = (self.possible, self.central, self.usual, self.believable)
        return np.array([(span.low, span.high) for span in spans])


def possible_range(analyte: Analyte) -> tuple[float, float]:
    low = -LARGEST_VALUE if analyte.minimum is None else analyte.minimum
    high = LARGEST_VALUE if analyte.maximum is None else analyte.maximum
    return max(low, 0.0) if analyte.kind == "abundance" else low, high


def limits_of(manifest: Manifest) -> Limits:
    analytes = manifest.analytes
    kinds = np.array([analyte.kind for analyte in analytes])
    is_abundance = kinds == "abundance"
    possible = Span(*map(np.array, zip(*map(possible_range, analytes), strict=True)))
    central = usual = believable = possible
    profile = None
    if reference := manifest.reference:
        profile = reference.profile or profile_from_quantiles(reference.quantiles, is_abundance)
        central = Span(reference.fifth, reference.ninety_fifth)
        is_listed = np.array([bool(analyte.answers) for analyte in analytes])

        def widened(times: float, widths: float) -> Span:
            margin = np.where(is_listed, np.inf, widths * (central.high - central.low))
            return Span(
                np.where(is_abundance, central.low / times, central.low - margin),
                np.where(is_abundance, central.high * times, central.high + margin),
            )

        # On a log scale, ten times is about three times as far as twice.
        usual, believable = widened(2, 0.5), widened(10, 1.5)
    return Limits(
        is_abundance=is_abundance,
        is_measured=np.array([analyte.is_measured for analyte in analytes]),
        is_required=(kinds == "ordinal") | (manifest.predictor.filling is None),
        whole=tuple(at for at, analyte in enumerate(analytes) if analyte.is_whole),
        possible=possible,
        central=central,
        usual=usual,
        believable=believable,
        profile=profile,
    )
