"""LoCoMo (Maharana et al. 2024): very long conversations. CC BY-NC, so for evaluation only."""

import re
from dataclasses import dataclass
from datetime import datetime
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from eval_lab.datasets.files import locate, parse_each


@dataclass(frozen=True)
class Conversation:
    messages: list[dict[str, str]]  # as `ingest` takes them; the first speaker is the user
    questions: list[tuple[str, set[str]]]  # categories 1 to 4, with the ids of their evidence


def read(root: Path) -> list[Conversation]:
    return parse_each(locate(root, "locomo", "locomo/locomo*.json")[0], _conversation)


def _conversation(row: dict[str, Any]) -> Conversation:
    chat, messages = row["conversation"], []
    for session in takewhile(chat.__contains__, (f"session_{n}" for n in count(1))):
        at = datetime.strptime(chat[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").isoformat()
        for turn in chat[session]:
            role = "user" if turn["speaker"] == chat["speaker_a"] else "assistant"
            messages.append({"role": role, "content": turn["text"], "id": turn["dia_id"], "at": at})
    ids = {message["id"] for message in messages}
    questions = [
        (qa["question"], evidence)
        for qa in row["qa"]
        if qa["category"] <= 4
        and (evidence := ids.intersection(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))))
    ]
    return Conversation(messages, questions)
