"""Training configs. Unknown keys are refused before any work starts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from lemon_agent.errors import FileError
from lemon_agent.jsonfile import explain, read_text

DEFAULT_BACKBONE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def _not_test(split: str) -> str:
    if "test" in split:
        raise ValueError("a test split is not for training")
    return split


Share = Annotated[float, Field(gt=0, le=1)]
Splits = list[Annotated[str, AfterValidator(_not_test)]]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class TopConfig(_Section):
    """The backbone stays frozen up to `layer`; a copy of its next `depth` layers is trained."""

    backbone: str = DEFAULT_BACKBONE
    layer: int = Field(default=8, ge=0)
    depth: PositiveInt = 4


class Schedule(_Section):
    epochs: PositiveInt = 3
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 1e-4
    head_learning_rate: PositiveFloat = 1e-3  # for what the backbone did not initialise


class Data(_Section):
    labelled: list[str] = ["built-in"]
    validation_share: float = Field(default=0.1, gt=0, lt=1)
    msc: Splits = []
    dulemon: Splits = []
    clinc150: Splits = []


class Member(TopConfig):
    seed: int = 0
    sample: Share = 1.0  # of each epoch's examples


class Stage(Schedule):
    """An epoch is the labelled data and a fresh draw of this many public utterances."""

    public_per_epoch: int = Field(default=0, ge=0)


class Refinement(Schedule):
    """One more pass on new data, with a share of the earlier labelled data replayed beside it."""

    labelled: list[str] = ["built-in"]
    split: Annotated[str, AfterValidator(_not_test)] = "refine"  # of the built-in data
    replay: float = Field(default=0.4, ge=0, le=1)


class ExtractorRefinement(Refinement, Stage):
    pass


class ExtractorConfig(_Section):
    data: Data = Data()
    members: list[Member] = Field(default=[Member()], min_length=1)
    stage1: Stage = Stage()
    stage2: Stage | None = None
    refine: ExtractorRefinement | None = None
    pool_size: PositiveInt | None = None
    votes: PositiveInt = 2
    max_request_rate: Share = 0.01


class MatcherConfig(_Section):
    data: Data = Data()
    top: TopConfig = TopConfig()
    schedule: Schedule = Schedule()
    seed: int = 0
    margin: PositiveFloat = 0.2
    softmax_weight: float = Field(default=1.0, ge=0)
    msc_per_epoch: int = Field(default=0, ge=0)
    dulemon_repeats: PositiveInt = 1
    min_quiet_rate: Share = 0.93
    max_mean_recalled: PositiveFloat = 4.0


class ReviserConfig(_Section):
    data: Data = Data()
    top: TopConfig = TopConfig()
    schedule: Schedule = Schedule()
    refine: list[Refinement] = []
    subject_schedule: Schedule = Schedule(epochs=6, batch_size=128)
    seed: int = 0
    msc_per_epoch: int = Field(default=0, ge=0)
    max_loss_rate: Share = 0.015


@dataclass(frozen=True)
class Folders:
    data: Path
    checkpoints: Path
    out: Path


BY_PART: dict[str, type[_Section]] = {
    "extractor": ExtractorConfig,
    "matcher": MatcherConfig,
    "reviser": ReviserConfig,
}
ConfigT = TypeVar("ConfigT", bound=_Section)


def load(kind: type[ConfigT], path: Path) -> ConfigT:
    try:
        return kind.model_validate(yaml.safe_load(read_text(path)) or {})
    except (yaml.YAMLError, ValidationError) as error:
        raise FileError(f"{path}: {' '.join(explain(error).split())}") from error
