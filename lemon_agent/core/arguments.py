"""What each kind of argument may be. Python calls, files and HTTP bodies share these types."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, timezone
from functools import cache, wraps
from typing import Annotated, Any, ParamSpec, TypeVar

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    TypeAdapter,
    ValidationError,
    validate_call,
)

P = ParamSpec("P")
T = TypeVar("T")

MAX_MESSAGE_CHARS = 100_000
MAX_ID_CHARS = 512
MAX_METADATA_BYTES = 4_096
MAX_CLOCK_SKEW = timedelta(days=1)  # covers a time that was given in the wrong zone

STRICT = ConfigDict(strict=True, hide_input_in_errors=True, arbitrary_types_allowed=True)

_MINUTE = timedelta(minutes=1)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Chroma and the tokenizer refuse NUL and lone surrogates, which carry no meaning."""
    return _UNSTORABLE.sub("\ufffd", text)


def _at_most(limit: int) -> AfterValidator:
    def within(text: str) -> str:  # pydantic's own `max_length` refuses lone surrogates
        if len(text) > limit:
            raise ValueError(f"has {len(text):,} characters; the limit is {limit:,}")
        return text

    return AfterValidator(within)


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def _unaltered(text: str) -> str:
    if _UNSTORABLE.search(text):
        raise ValueError("must not hold NUL or a lone surrogate")
    return text


def _small(metadata: dict[str, Any]) -> dict[str, Any]:
    if (size := len(json.dumps(metadata, ensure_ascii=False).encode())) > MAX_METADATA_BYTES:
        raise ValueError(f"has {size:,} bytes as JSON; the limit is {MAX_METADATA_BYTES:,}")
    return metadata


def _with_offset(time: datetime) -> datetime:
    """A naive time is local time, as everywhere in Python."""
    try:
        time = time.astimezone() if time.utcoffset() is None else time
        # Old local times have offsets with seconds, which ISO 8601 cannot write.
        offset = (time.utcoffset() or timedelta()) // _MINUTE * _MINUTE
        return time.astimezone(UTC).astimezone(timezone(offset))
    except (OverflowError, OSError):
        raise ValueError("is out of range") from None


def _past(time: datetime) -> datetime:
    if time > now() + MAX_CLOCK_SKEW:
        raise ValueError(f"lies in the future ({time.date()})")
    return time


Text = Annotated[str, _at_most(MAX_MESSAGE_CHARS), AfterValidator(storable)]
# Only its end is read, so no length is too much.
EarlierText = Annotated[str, AfterValidator(lambda text: storable(text[-MAX_MESSAGE_CHARS:]))]
FactText = Annotated[Text, AfterValidator(_filled), AfterValidator(str.strip)]
# Never cleaned up: that could give two people one memory.
Id = Annotated[str, _at_most(MAX_ID_CHARS), AfterValidator(_filled), AfterValidator(_unaltered)]
Moment = Annotated[datetime, AfterValidator(_with_offset)]
PastMoment = Annotated[Moment, AfterValidator(_past)]
Count = Annotated[int, Field(ge=0, strict=False)]  # not strict, for numpy's numbers
Fraction = Annotated[float, Field(ge=0, le=1, strict=False)]
Metadata = Annotated[dict[Id, Text | bool | int | FiniteFloat], AfterValidator(_small)]


def now() -> datetime:
    return datetime.now().astimezone()


@contextmanager
def plain_errors(*names: str) -> Iterator[None]:
    """Turns pydantic's report into one line, without the input, which may be personal.

    `names` stand for arguments that were given by position.
    """
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place, *_ = first["loc"] or [0]
        name = names[place] if isinstance(place, int) and place < len(names) else place
        cause = re.sub("^(Value error, |Input )", "", first["msg"])
        cause = re.sub("^should be( a) valid|^should be", r"must be\1", cause)
        is_type = first["type"].endswith(("_type", "_argument", "is_instance_of"))
        raise (TypeError if is_type else ValueError)(
            f"{name} {cause[0].lower()}{cause[1:]}"
        ) from None


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Holds the arguments to their annotations, and passes on the cleaned values."""
    validated = validate_call(config=STRICT)(function)
    names = function.__code__.co_varnames[: function.__code__.co_argcount]

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with plain_errors(*names):
            return validated(*args, **kwargs)

    return call


def check(kind: Any, name: str, value: object) -> Any:
    """One value, as `checked` would pass it on."""
    with plain_errors(name):
        return _adapter(kind).validate_python(value)


def persona_texts(bot_persona: Iterable[str]) -> tuple[str, ...]:
    if isinstance(bot_persona, str):
        raise TypeError("bot_persona must be a list of sentences, not one string")
    return tuple(check(FactText, "bot_persona", text) for text in bot_persona)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=STRICT)  # unlike `strict=True`, it lets a type opt out
