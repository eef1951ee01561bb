"""Trains the ranker, which scores facts and passages from the matcher's and other features."""

import json
import shutil
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from eval_lab import configfile
from eval_lab.datasets import everyday, histories, lookups
from eval_lab.seam.memory import (
    SHIPPED,
    SKETCH,
    Array,
    Encoder,
    Part,
    passages,
    summary,
    unpunctuated,
)
from eval_lab.training import lookup_scenes, matcher_data
from eval_lab.training.config import Folders, MatcherConfig, RankerConfig
from eval_lab.training.ranker_cases import SEEN, Case, Cases
from eval_lab.training.ranker_data import Stage
from eval_lab.training.ranker_network import fit_folds, source_weights
from eval_lab.training.scenes import Scene
from lemon_agent import Settings

_RIDGE = 0.3
_PERSONAL_C, _TASK_WEIGHT = 1_000, 5
_LOGIT_SCALE, _QUERY_SCALE = 3, 10  # the larger an input, the less its weight is held back


def train(config: RankerConfig, folders: Folders) -> dict[str, Any]:
    """Adds a ranker to the matcher in `folders.out`, or else to a copy of the shipped one."""
    part, labelled = _matcher_in(folders.out), histories.read(config.histories)
    if not (sketch := part.backbone.folder / SKETCH).exists():
        texts = [turn.text for history in labelled for turn in history.turns()]
        chats = everyday.oasst(folders.data, "train")
        texts += [turn.text for chat in chats for turn in chat.turns[:4]]
        np.save(sketch, _sketch_map(part.encoder, texts))

    maker = Cases(part, config.seed)
    cases = list(
        maker.of(_scenes(config, folders.data, Stage(folders.data, labelled, config.seed)))
    )
    folds = [zlib.crc32(case.key[::-1].encode()) % config.folds for case in cases]
    arrays, logits = fit_folds(cases, folds, np.array(maker.vectors), config)
    floor = _floor(cases, logits, config.min_quiet_rate)
    logits = [row - floor for row in logits]
    arrays |= {"bias": arrays["bias"] - floor, **_broad(part.encoder, cases)}
    arrays |= _personal(cases, logits)
    figures = _figures(cases, logits)

    saved: dict[str, Any] = {name: np.float32(values) for name, values in arrays.items()}
    np.savez(folders.out / "matcher-ranker.npz", **saved)
    part.spec["ranker"] = {"features": maker.names, "training": figures}
    text = json.dumps(part.spec, indent=1, ensure_ascii=False)
    (folders.out / "matcher.json").write_text(text + "\n", encoding="utf-8")
    return figures


def _matcher_in(out: Path) -> Part:
    if not (out / "matcher.json").exists():
        out.mkdir(parents=True, exist_ok=True)
        for path in SHIPPED.glob("matcher*"):
            shutil.copyfile(path, out / path.name)
    siblings: dict[str, Part] = {}
    part = siblings["matcher"] = Part("matcher", out, siblings)
    part.spec["ranker"] = {}  # so that a `Matcher` gives the ranker's features
    return part


def _scenes(config: RankerConfig, root: Path, stage: Stage) -> Iterator[Scene]:
    yield from stage.histories()
    yield from lookup_scenes.friends(root, stage.rng, config.rounds)
    yield from lookup_scenes.replies(root, stage, config.rounds)
    yield from lookup_scenes.circles(stage, config.circles)
    sources = matcher_data.gather(configfile.load(MatcherConfig, config.matcher), root)
    # On what the matcher was trained on, it would seem surer than it is.
    for number, profile in enumerate(sources["labelled"][1]):
        yield (scene := stage.profile("profiles", profile, heard=number % 2 == 1))
        yield from stage.beginnings(scene)
        yield stage.crowd(profile, sources["labelled"][1])
    seen, unseen = sources.get("dulemon", ([], []))
    yield from (stage.profile("dulemon", profile, heard=False) for profile in unseen)
    yield from (stage.profile(f"dulemon{SEEN}", profile, heard=False) for profile in seen)


def _sketch_map(encoder: Encoder, texts: Sequence[str]) -> Array:
    """Ridge regression from a sentence's bag of tokens to its vector."""
    said = sorted({unpunctuated(text[a:b]) for text in texts for a, b in passages.split(text)})
    bags = np.array(list(map(encoder.bag, said)))
    vectors = np.array([encoder.encode(sentence).vector for sentence in said])
    damped = bags.T @ bags + _RIDGE * np.eye(bags.shape[1])
    return np.ascontiguousarray(np.linalg.solve(damped, bags.T @ vectors).T, np.float16)


def _broad(encoder: Encoder, cases: Sequence[Case]) -> dict[str, Array]:
    """Tells a question about the user as a whole from all the others."""
    written = lookups.questions()
    broad, narrow = ([encoder.encode(q).vector for q in written[k]] for k in ("broad", "narrow"))
    others = [case.query for case in cases]
    counts = len(broad), len(narrow), len(others)
    model = LogisticRegression(C=10, max_iter=1_000)
    model.fit(
        [*broad, *narrow, *others], np.repeat([1, 0, 0], counts), np.repeat([6, 6, 1], counts)
    )
    return {"broad": model.coef_[0], "broad_bias": model.intercept_[0]}


def _personal(cases: Sequence[Case], logits: Sequence[Array]) -> dict[str, Array]:
    """Tells a context that needs something from one that does not. The two weigh the same."""
    # A new user's question is personal even where their memory has no answer yet.
    pairs = [pair for pair in zip(cases, logits, strict=True) if pair[0].source != "beginnings"]
    cases = [case for case, _ in pairs]
    summaries = np.array([summary(case.features, row, case.query) for case, row in pairs])
    mean, scale = summaries.mean(axis=0), 1 / (summaries.std(axis=0) + 0.02)
    scale[0], scale[-len(cases[0].query) :] = _LOGIT_SCALE, _QUERY_SCALE
    is_needy = np.array([len(case.needs) > 0 for case in cases])
    weights = source_weights(cases) * [_TASK_WEIGHT if c.source == "requests" else 1 for c in cases]
    weights /= np.where(is_needy, weights[is_needy].sum(), weights[~is_needy].sum())
    model = LogisticRegression(C=_PERSONAL_C, max_iter=1_000)
    model.fit((summaries - mean) * scale, is_needy, weights)
    slopes = model.coef_[0] * scale
    return {"personal": slopes, "personal_bias": model.intercept_[0] - mean @ slopes}


def _floor(cases: Sequence[Case], logits: Sequence[Array], min_quiet_rate: float) -> float:
    """The logit that stands for 0.5: the lowest that keeps quiet on enough unneedy contexts."""
    pairs = zip(cases, logits, strict=True)
    tops = [row.max() for case, row in pairs if case.source == "profiles" and not len(case.needs)]
    return float(np.quantile(tops, min_quiet_rate)) if tops else 0.0


def _figures(cases: Sequence[Case], logits: Sequence[Array]) -> dict[str, float]:
    """Each from a network that did not see the case."""
    results: defaultdict[str, list[float]] = defaultdict(list)
    for case, row in zip(cases, logits, strict=True):
        top = np.argsort(-row)[: 2 * Settings.top_k]
        recalled, wanted = top[row[top] >= 0], case.needs.any(axis=0)
        if not len(case.needs):
            figures = {"quiet": float(not len(recalled))}
        else:
            figures = {
                "needs in the best 5": case.needs[:, top[:5]].any(axis=1).mean(),
                "needs recalled": case.needs[:, recalled].any(axis=1).mean(),
                "rows recalled": len(recalled),
            }
            if case.source.startswith("dulemon") and 0 < wanted.sum() < len(row):
                figures["AUC"] = (row[wanted, None] > row[~wanted]).mean()
        for name, value in figures.items() if case.by_words else ():
            results[f"{case.source}: {name}"].append(value)
    return {name: round(float(np.mean(values)), 4) for name, values in sorted(results.items())}
