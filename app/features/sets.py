"""The feature sets by name. Each has one row for every frame of the shared grid."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import signature
from types import MappingProxyType

from app.features.cepstrum import mfcc
from app.features.combined import mfcc_delta_lpc, mfcc_lpc, mfcc_sdc_lpc
from app.features.frames import Floats
from app.features.pca import mfcc_pca
from app.features.plp import plp, rasta_plp, rasta_plp_spectral


@dataclass(frozen=True)
class FeatureSet:
    """A function from samples to frames, and the values that each of its options may take."""

    extract: Callable[..., Floats]
    options: Mapping[str, range]

    @property
    def defaults(self) -> dict[str, int]:
        parameters = signature(self.extract).parameters
        return {option: parameters[option].default for option in self.options}


_PLP_OPTIONS = {"order": range(2, 21)}
_COMBINED_OPTIONS = {"filters": range(20, 65)}

FEATURE_SETS: Mapping[str, FeatureSet] = MappingProxyType(
    {
        "mfcc": FeatureSet(mfcc, {"filters": range(8, 65), "coefficients": range(2, 40)}),
        "plp": FeatureSet(plp, _PLP_OPTIONS),
        "rasta-plp": FeatureSet(rasta_plp, _PLP_OPTIONS),
        "rasta-plp-spectral": FeatureSet(rasta_plp_spectral, _PLP_OPTIONS),
        "mfcc-pca": FeatureSet(mfcc_pca, {"axes": range(2, 40)}),
        "mfcc-lpc": FeatureSet(mfcc_lpc, _COMBINED_OPTIONS),
        "mfcc-delta-lpc": FeatureSet(mfcc_delta_lpc, _COMBINED_OPTIONS),
        "mfcc-sdc-lpc": FeatureSet(mfcc_sdc_lpc, _COMBINED_OPTIONS),
    }
)
