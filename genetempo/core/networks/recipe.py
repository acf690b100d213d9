"""The settings that decide a pair's weight, and the text that records them on a network's edges."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from genetempo.core.networks.mic import Estimator

MOST_POWER = 30


def _grid_limit(alpha: float) -> float:
    if 1 < alpha < 4:
        raise ValueError("give an exponent of at most 1, or a number of cells from 4 up")
    return alpha


Measure = Annotated[
    Literal["dtw_mic", "mic", "dtw", "pearson", "spearman"],
    Field(description="dtw sees delays, mic sees any dependence at equal times, and dtw_mic sees both."),
]
NetworkType = Annotated[
    Literal["unsigned", "signed", "signed_hybrid"],
    Field(description="What a correlation r counts as: |r|, (1 + r) / 2, or max(r, 0)."),
]
Standardize = Annotated[
    bool, Field(description="Turn each gene into z-scores before DTW, which otherwise mostly compares levels.")
]
ReplicateOrder = Annotated[
    Literal["replicate_major", "time_major"],
    Field(description="How series are joined for DTW: one after another, or all of each time point together."),
]
Window = Annotated[int | None, Field(ge=0, le=100_000, description="How many points DTW may shift. By default, any.")]
Alpha = Annotated[
    float,
    Field(gt=0, le=10_000, description="MIC's grids have at most samples^alpha cells; from 4 up, at most alpha."),
    AfterValidator(_grid_limit),
]
Clumps = Annotated[float, Field(gt=0, le=10_000, description="MIC tries up to c places to cut for each column.")]
MicEstimator = Annotated[Estimator, Field(description="mic_approx is the original MIC, and mic_e is MIC_e.")]
Power = Annotated[int, Field(ge=1, le=MOST_POWER)]


class Recipe(BaseModel, frozen=True):
    measure: Measure
    power: Power | None = None
    power_chosen: bool = False
    """Whether the data chose the power, and not the user."""
    network_type: NetworkType = "unsigned"
    standardize: Standardize = True
    replicate_order: ReplicateOrder = "replicate_major"
    window: Window = None
    alpha: Alpha = 0.6
    c: Clumps = 15
    estimator: MicEstimator = "mic_approx"

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.model_dump(exclude_defaults=True).items())

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        """None if `text` is not what `coexpression` writes."""
        try:
            recipe = cls.model_validate(dict(word.partition("=")[::2] for word in (text or "").split()))
        except ValidationError:
            return None
        return recipe if recipe.power else None

    @property
    def components(self) -> list[str]:
        """The scores that make up the similarity."""
        return self.measure.split("_")

    @property
    def is_correlation(self) -> bool:
        return self.measure in ("pearson", "spearman")
