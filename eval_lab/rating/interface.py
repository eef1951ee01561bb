"""What a rater sees. Nothing here is told which system spoke."""

from pathlib import Path

import jinja2
import yaml

from eval_lab.rating.ratings import CRITERIA
from eval_lab.selfchat.config import Language
from eval_lab.selfchat.transcript import Place, Round

_FOLDER = Path(__file__).with_name("templates")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# The digit is always the score. Label Studio's own keys would make 1 mean 0.
_MODIFIERS = dict(zip(CRITERIA, ["", "shift+", "alt+"], strict=True))


class Interface:
    def __init__(self, language: Language, bot_persona: list[str]) -> None:
        self._rubric = yaml.safe_load((_FOLDER / "rubric.yaml").read_text("utf-8"))[language]
        self._persona = bot_persona
        self.title: str = self._rubric["title"]

    def form(self) -> str:
        return self._render("form.xml", modifiers=_MODIFIERS)

    def instructions(self) -> str:
        return self._render("instructions.html")

    def conversation(self, rounds: list[tuple[Place, Round]]) -> str:
        """All of an episode so far. The last reply is the one to rate."""
        return self._render("conversation.html", persona=self._persona, rounds=rounds)

    def _render(self, template: str, **values: object) -> str:
        return _TEMPLATES.get_template(template).render(rubric=self._rubric, **values)
