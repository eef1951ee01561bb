"""What a self-chat run is made of. Unknown keys are refused before any work starts."""

import difflib
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    JsonValue,
    PositiveInt,
    StringConstraints,
    field_validator,
    model_validator,
)

from eval_lab.configfile import Section
from eval_lab.seam.plumbing import FactText, check
from eval_lab.selfchat.topics import TOPICS
from lemon_agent import Settings

Language = Literal["en", "zh"]


def _named_settings(value: object) -> object:
    if value is None or isinstance(value, dict | Settings):
        return value
    if value not in ("default", "paper"):
        raise ValueError("must be default, paper, or settings such as {extract: false}")
    return Settings.paper() if value == "paper" else Settings()


def _not_url(model: str) -> str:
    if "://" in model:
        raise ValueError("name the model here, for the report, and give its server as `url`")
    return model


def _topic(name: str) -> str:
    if name not in TOPICS:
        raise ValueError(f"{name!r} is no topic; there are {', '.join(TOPICS)}")
    return name


def _openings(value: object) -> object:
    if not isinstance(value, str | list) or not value:
        raise ValueError("must name a data set or a chat log, or be a list of messages")
    for text in value if isinstance(value, list) else [value]:
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f"{text!r} is no message; put it in quotes")
    return value


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Sentence = Annotated[str, AfterValidator(lambda text: check(FactText, "a sentence", text))]
Memory = Annotated[Settings | None, BeforeValidator(_named_settings)]
# It names a folder, on file systems that ignore case too.
SystemName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9._-]*$", max_length=64)]


class _Spelled(Section):
    """Names a mistyped key itself, where pydantic would first miss the key that was meant."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls: type[BaseModel], given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key), cls.model_fields, n=1)
                hint = f"; did you mean {close[0]!r}?" if close else ""
                raise ValueError(f"unknown key {key!r}{hint}")
        return given


class System(_Spelled):
    """A chat model, with or without memory. `options` go to every call of the model."""

    model: Annotated[Text, AfterValidator(_not_url)]
    url: Text | None = None
    memory: Memory = None
    system_prompt: str | None = None
    options: dict[str, JsonValue] = Field(default_factory=dict)


class Simulator(System):
    memory: Memory = Settings()
    persona: list[Sentence] = Field(default_factory=list)


class SelfChatConfig(_Spelled):
    """The defaults are the paper's protocol."""

    systems: dict[SystemName, System] = Field(min_length=1)
    simulator: Simulator
    openings: Annotated[str | list[str], BeforeValidator(_openings)]
    bot_persona: list[Sentence] = Field(default_factory=list)
    episodes: PositiveInt = 10
    sessions: PositiveInt = 4
    rounds: PositiveInt = 16
    seed: int = 0
    language: Language = "en"
    probes: list[Annotated[str, AfterValidator(_topic)]] = Field(default=list(TOPICS))

    @field_validator("probes")
    @classmethod
    def _each_once(cls, topics: list[str]) -> list[str]:
        return list(dict.fromkeys(topics))

    @model_validator(mode="after")
    def _probes_can_run(self) -> Self:
        if self.probes and self.language != "en":
            raise ValueError("probes: they are in English only; set `probes: []`")
        if self.probes and self.sessions < 2:
            raise ValueError("probes: they need two sessions or more; set `probes: []`")
        return self
