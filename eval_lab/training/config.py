"""Training configs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from eval_lab.configfile import Section
from eval_lab.seam.generator import PromptFormat

DEFAULT_BACKBONE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def _not_test(split: str) -> str:
    if "test" in split:
        raise ValueError("a test split is not for training")
    return split


Share = Annotated[float, Field(gt=0, le=1)]
Splits = list[Annotated[str, AfterValidator(_not_test)]]


class TopConfig(Section):
    """The backbone stays frozen up to `layer`; a copy of its next `depth` layers is trained."""

    backbone: str = DEFAULT_BACKBONE
    layer: int = Field(default=8, ge=0)
    depth: PositiveInt = 4


class Schedule(Section):
    epochs: PositiveInt = 3
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 1e-4
    head_learning_rate: PositiveFloat = 1e-3  # for what the backbone did not initialise
    bf16: bool = False  # nearly three times as fast, on a processor that has it


class Data(Section):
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


class ReviserRefinement(Refinement):
    """Each epoch adds this many pairs of remarks from public chats, half of them the hardest."""

    remarks_per_epoch: int = Field(default=0, ge=0)


class Screen(Schedule):
    """Spares the reviser most pairs. It may stop `max_miss_rate` of the changes that it finds."""

    chat_facts: int = Field(default=3_000, ge=0)
    max_miss_rate: Share = 0.005


class MatcherRefinement(Refinement):
    """Each epoch adds this many look-ups made from MSC's summaries."""

    summaries_per_epoch: int = Field(default=0, ge=0)


class ExtractorConfig(Section):
    data: Data = Data()
    members: list[Member] = Field(default=[Member()], min_length=1)
    stage1: Stage = Stage()
    stage2: Stage | None = None
    refine: ExtractorRefinement | None = None
    pool_size: PositiveInt | None = None
    votes: PositiveInt = 2
    max_request_rate: Share = 0.01


class Mixture(Section):
    """What an epoch of the reader's holds."""

    histories: PositiveInt = 1  # times over
    acts: NonNegativeInt = 0  # further times for their messages that correct, forget and so on
    scenes: NonNegativeInt = 0  # made from patterns
    messages: NonNegativeInt = 0  # labelled one by one
    errands: NonNegativeInt = 0  # further times for those about bookings and errands
    statements: NonNegativeInt = 0  # the reviser's, for their topics
    chats: NonNegativeInt = 0  # runs of four MSC turns
    ordinary: NonNegativeInt = 0  # public requests and talk
    roughened: float = Field(default=0.4, ge=0, le=1)


class ReaderConfig(Section):
    histories: list[str] = ["built-in"]
    held_histories: float = Field(default=0.1, gt=0, lt=1)  # for validation
    data: Data = Data()
    more: list[Literal["built-in"]] = ["built-in"]  # our further messages, and the reviser's rows
    everyday: list[Literal["oasst", "cped", "tasks"]] = []
    chats: NonNegativeInt = 500  # of MSC's dialogues
    top: TopConfig = TopConfig(layer=6, depth=4)
    mixture: Mixture = Mixture()
    schedule: Schedule = Schedule(batch_size=8)  # in rows of 160 tokens
    seed: int = 0
    max_request_rate: Share = 0.015


class MatcherConfig(Section):
    data: Data = Data()
    top: TopConfig = TopConfig()
    schedule: Schedule = Schedule()
    refine: MatcherRefinement | None = None
    seed: int = 0
    margin: PositiveFloat = 0.2
    softmax_weight: float = Field(default=1.0, ge=0)
    msc_per_epoch: int = Field(default=0, ge=0)
    dulemon_repeats: PositiveInt = 1
    min_quiet_rate: Share = 0.93
    max_mean_recalled: PositiveFloat = 4.0
    min_paper_recall: Share = 0.85


class RankerConfig(Section):
    """`matcher` is the config that the matcher was trained with, to tell what it has not seen."""

    matcher: Path
    histories: list[str] = ["built-in"]
    seed: int = 0
    rounds: int = Field(default=5, ge=0)  # of the look-ups, each time among other talk
    circles: int = Field(default=90, ge=0)
    folds: int = Field(default=4, ge=2)
    width: PositiveInt = 48
    epochs: PositiveInt = 8
    learning_rate: PositiveFloat = 6e-3
    min_quiet_rate: Share = 0.95


class Lived(Section):
    """Pairs from whole histories, in each epoch of the reviser's first pass."""

    sources: list[str] = ["built-in"]
    held: float = Field(default=0.1, gt=0, lt=1)  # of the users, for validation
    repeats: PositiveInt = 2  # of their changes and duplicates
    independent: NonNegativeInt = 10_000
    crossed: NonNegativeInt = 0  # changes of job or home, with the old one from another history
    requests: NonNegativeInt = 0  # to forget, invented beside the histories' own
    roughened: float = Field(default=0.2, ge=0, le=1)  # of all pairs


class ReviserConfig(Section):
    data: Data = Data()
    top: TopConfig = TopConfig()
    schedule: Schedule = Schedule()
    refine: list[ReviserRefinement] = []
    subject_schedule: Schedule = Schedule(epochs=6, batch_size=128)
    seed: int = 0
    msc_per_epoch: int = Field(default=0, ge=0)
    max_loss_rate: Share = 0.015
    screen: Screen | None = None
    splits: Splits = ["train"]  # of the built-in data, for the first pass
    histories: Lived | None = None
    remarks_per_epoch: NonNegativeInt = 0


class Source(Section):
    """`built-in` or `built-in/SPLIT`, a public split such as `msc/valid`, or a file."""

    name: str
    share: PositiveFloat = 1  # of the tokens, against the other sources' shares

    @model_validator(mode="after")
    def _is_for_training(self) -> Self:
        if self.name.startswith(("built-in/", "msc/", "dulemon/", "convai2/")):
            _not_test(self.name)
        return self


class Lora(Section):
    rank: PositiveInt = 8
    alpha: PositiveInt = 16


class GeneratorConfig(Section):
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    prompt: PromptFormat = PromptFormat()
    lora: Lora | None = Lora()  # null trains every weight
    start_from: str | None = None  # an adapter for the same model and rank, to go on training
    data: list[Source] = Field(default=[Source(name="built-in")], min_length=1)
    max_turns: PositiveInt | None = None  # of context, where fewer than fit will do
    replies_per_example: PositiveInt = 1
    tokens: PositiveInt = 300_000  # prompts included
    batch_tokens: PositiveInt = 512  # on each device, padding included
    learning_rate: PositiveFloat = 1e-3
    role_learning_rate: PositiveFloat = 2e-3
    mixed_precision: Literal["no", "bf16", "fp16"] = "no"
    gradient_checkpointing: bool = False
    seed: int = 0

    @model_validator(mode="after")
    def _replies_are_unseen(self) -> Self:
        if self.prompt.bidirectional and self.replies_per_example > 1:
            raise ValueError("bidirectional attention needs replies_per_example: 1")
        return self


@dataclass(frozen=True)
class Folders:
    data: Path
    checkpoints: Path
    out: Path


BY_PART: dict[str, type[Section]] = {
    "reader": ReaderConfig,
    "extractor": ExtractorConfig,
    "matcher": MatcherConfig,
    "ranker": RankerConfig,
    "reviser": ReviserConfig,
    "generator": GeneratorConfig,
}
