"""Gets the public data sets from their makers. None of them is part of this project."""

import shutil
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from eval_lab.seam.plumbing import FileError, needs_extra

_GITHUB = "https://raw.githubusercontent.com"
_PREFEVAL_TOPICS = (
    "education_learning_styles entertain_games entertain_shows lifestyle_beauty lifestyle_fit "
    "pet_ownership shop_fashion shop_motors travel_activities travel_restaurant"
)
_REALTALK_CHATS = (
    "1_Emi_Elise 2_Kevin_Elise 3_Kevin_Paola 4_Emi_Paola 5_Nicolas_Nebraas 6_Vanessa_Nicolas "
    "7_Nebraas_Vanessa 8_Akib_Muhhamed 9_Fahim_Akib 10_Fahim_Muhhamed"
)
_LONGMEMEVAL = "https://huggingface.co/datasets/xiaowu0162/longmemeval-cleaned/resolve/main"
_MEMSIM = f"{_GITHUB}/nuster1128/MemSim/HEAD/data_generation/final_dataset/messages_and_QAs"


@dataclass(frozen=True)
class Source:
    credit: str
    folder: str
    urls: tuple[str, ...]
    members: str | None = None  # for an archive: a pattern for the ends of the paths to keep


SOURCES = {
    "dulemon": Source(
        "Xu et al. 2022; no licence stated",
        "dulemon",
        ("https://dialogue.bj.bcebos.com/Knover/DuLeMon.zip",),
        "*/[dt]*.json",
    ),
    "msc": Source(
        "Xu, Szlam and Weston 2021; no licence stated",
        "msc",
        ("https://parl.ai/downloads/msc/msc_v0.1.tar.gz",),
        "msc_personasummary/session_*/*.txt",
    ),
    "convai2": Source(
        "Zhang et al. 2018, Dinan et al. 2019; CC BY 4.0",
        "convai2",
        ("https://parl.ai/downloads/convai2/convai2_fix_723.tgz",),
        "*_both_original_no_cands.txt",
    ),
    "clinc150": Source(
        "Larson et al. 2019; CC BY 3.0",
        "requests/clinc150",
        (f"{_GITHUB}/clinc/oos-eval/master/data/data_full.json",),
    ),
    "crosswoz": Source(
        "Zhu et al. 2020; Apache 2.0",
        "requests/crosswoz",
        (f"{_GITHUB}/thu-coai/CrossWOZ/master/data/crosswoz/val.json.zip",),
    ),
    "cped": Source(
        "Chen et al. 2022; Apache 2.0",
        "cped",
        (f"{_GITHUB}/scutcyr/CPED/main/data/CPED/valid_split.csv",),
    ),
    "locomo": Source(
        "Maharana et al. 2024; CC BY-NC 4.0, for evaluation only",
        "locomo",
        (f"{_GITHUB}/snap-research/locomo/main/data/locomo10.json",),
    ),
    "realtalk": Source(
        "Lee et al. 2025; no licence stated, for evaluation only",
        "realtalk",
        tuple(
            f"{_GITHUB}/danny911kr/REALTALK/HEAD/data/Chat_{chat}.json"
            for chat in _REALTALK_CHATS.split()
        ),
    ),
    "longmemeval": Source(
        "Wu et al. 2025; MIT, for evaluation only",
        "longmemeval",
        (f"{_LONGMEMEVAL}/longmemeval_s_cleaned.json",),
    ),
    "memsim": Source(
        "Zhang et al. 2024; no licence stated, for evaluation only",
        "memsim",
        tuple(f"{_MEMSIM}/{k}_hybrid.json" for k in ("01_simple", "02_conditional", "06_noisy")),
    ),
    "prefeval": Source(
        "Zhao et al. 2025; CC BY-NC 4.0, for evaluation only",
        "prefeval/explicit_preference",
        tuple(
            f"{_GITHUB}/amazon-science/PrefEval/main/benchmark_dataset/explicit_preference/{t}.json"
            for t in _PREFEVAL_TOPICS.split()
        ),
    ),
}


def fetch(source: Source, root: Path) -> None:
    """The set's folder appears whole or not at all. One that is there is left alone."""
    if (target := root / source.folder).exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        for url in source.urls:
            try:
                if source.members:
                    _unpack(_download(url, Path(scratch)), source.members, draft)
                else:
                    _download(url, draft)
            except (OSError, tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
                raise FileError(f"cannot get {url}: {error}".splitlines()[0]) from error
        if not any(draft.iterdir()):
            raise FileError(f"{source.urls[0]} holds no file like {source.members}")
        draft.rename(target)


def _download(url: str, folder: Path) -> Path:
    with needs_extra("lab"):
        import pooch

    return Path(pooch.retrieve(url, None, PurePosixPath(url).name, folder, progressbar=True))


def _unpack(archive: Path, pattern: str, folder: Path) -> None:
    # Not pooch's `Untar`: before Python 3.12 it lets a member land outside the folder.
    unpacked = archive.with_name(f"{archive.name}.unpacked")
    if archive.suffix == ".zip":
        shutil.unpack_archive(archive, unpacked)
    else:
        shutil.unpack_archive(archive, unpacked, filter="data")
    depth = len(PurePosixPath(pattern).parts)
    for member in list(unpacked.rglob(pattern)):
        path = folder.joinpath(*member.parts[-depth:])
        path.parent.mkdir(parents=True, exist_ok=True)
        member.replace(path)
