"""Names of classic engines: MODEL:FEATURES, then any options, as in vq:mfcc,codewords=32."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType
from typing import Self

from app.engines.classic.densities import Gaussians, GeneralizedGammas
from app.engines.classic.models import CodebookModel, MixtureModel, Model
from app.engines.classic.ubm import UBM
from app.errors import AppError, Problem
from app.features.sets import FEATURE_SETS

DEFAULT_SIZE = 16


@dataclass(frozen=True)
class ModelKind:
    build: Callable[[int, UBM], Model]
    size_option: str
    sizes: range


MODELS: Mapping[str, ModelKind] = MappingProxyType(
    {
        "vq": ModelKind(CodebookModel, "codewords", range(1, 257)),
        "ggd": ModelKind(
            partial(MixtureModel, family=GeneralizedGammas), "components", range(1, 129)
        ),
        "gmm": ModelKind(partial(MixtureModel, family=Gaussians), "components", range(1, 129)),
    }
)
NAMES = tuple(f"{model}:{feature_set}" for model in MODELS for feature_set in FEATURE_SETS)


@dataclass(frozen=True)
class Spec:
    name: str  # in one spelling, and without options that are at their defaults
    model: str
    size: int
    feature_set: str
    feature_options: Mapping[str, int]

    @classmethod
    def parse(cls, text: str) -> Self:
        plain_name, *settings = "".join(text.lower().split()).split(",")
        if plain_name not in NAMES:
            raise AppError(
                Problem.UNKNOWN_ENGINE,
                f"There is no engine {text!r}. A classic engine is MODEL:FEATURES. The models are "
                f"{', '.join(MODELS)}; the features are {', '.join(FEATURE_SETS)}.",
            )
        model, feature_set = plain_name.split(":")
        kind, features = MODELS[model], FEATURE_SETS[feature_set]
        ranges = {kind.size_option: kind.sizes, **features.options}
        defaults = {kind.size_option: DEFAULT_SIZE, **features.defaults}
        values = defaults | _read_options(plain_name, settings, ranges)
        changes = [f"{key}={value}" for key, value in values.items() if value != defaults[key]]
        size = values.pop(kind.size_option)
        return cls(",".join([plain_name, *changes]), model, size, feature_set, values)


def _read_options(name: str, settings: list[str], ranges: Mapping[str, range]) -> dict[str, int]:
    values: dict[str, int] = {}
    for setting in filter(None, settings):
        option, _, value = setting.partition("=")
        if option in values or value not in map(str, ranges.get(option, ())):
            valid = " and ".join(f"{key}={span[0]} to {span[-1]}" for key, span in ranges.items())
            raise AppError(
                Problem.UNKNOWN_ENGINE,
                f"{name} cannot take {setting!r}. Its options, each at most once, are {valid}.",
            )
        values[option] = int(value)
    return values
