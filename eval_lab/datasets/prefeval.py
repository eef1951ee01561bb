"""PrefEval (Zhao et al. 2025): preferences and questions. CC BY-NC, so for evaluation only."""

from pathlib import Path

from eval_lab.datasets.files import locate, parse_each


def read(root: Path) -> list[list[tuple[str, str]]]:
    """For each topic, its preferences with their questions."""
    paths = locate(root, "prefeval", "prefeval/explicit_preference/*.json")
    return [parse_each(path, lambda row: (row["preference"], row["question"])) for path in paths]
