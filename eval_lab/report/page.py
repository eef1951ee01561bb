"""The report as one HTML file, which loads nothing and runs nothing."""

from pathlib import Path

import jinja2
import yaml

from eval_lab.rating.ratings import CRITERIA
from eval_lab.report.measures import Measure, scores_by_reply
from eval_lab.report.plots import by_session
from eval_lab.report.results import Results
from eval_lab.report.verdicts import verdict

# Xu et al. 2022, Table 5: coherence, consistency and engagingness.
_PAPER = {
    "PLATO-2": (1.70, 0.13, 1.46),
    "PLATO-FT": (1.59, 0.40, 1.40),
    "PLATO-LTM": (1.67, 0.87, 1.54),
    "PLATO-LTM w/o PE": (1.57, 0.49, 1.43),
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(results: Results) -> str:
    config = results.run.config
    labels = {system: results.label(system) for system in results.models}

    def plot(measures: dict[str, Measure], top: float) -> str | None:
        return by_session(measures, labels, config.sessions, top) if measures else None

    return _TEMPLATES.get_template("report.html").render(
        results=results,
        config=config,
        config_text=yaml.safe_dump(
            config.model_dump(mode="json"), allow_unicode=True, sort_keys=False
        ),
        paper=_PAPER,
        rating_plot=plot(results.rated, top=2),
        probe_plot=plot(results.probed, top=1),
        scores={criterion: scores_by_reply(results.ratings, criterion) for criterion in CRITERIA},
        verdict=verdict,
    )
