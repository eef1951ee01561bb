"""The reader on public text that nobody wrote for it."""

from eval_lab import metrics
from eval_lab.benchmarks.harness import OURS, Bench, Table, Tally, numbered
from eval_lab.datasets import everyday, msc, realtalk, xpersona
from eval_lab.seam.memory import Message, Turn, build_steps, wording
from lemon_agent import Settings
from lemon_agent.langchain import PersonaExtractor

_MSC_STEP, _SENTENCES = 4, 300


def ordinary(bench: Bench) -> Table:
    """Every message is read as the user's, since only theirs can erase."""
    reader, tally = build_steps(Settings(weights=bench.weights)).reader, Tally()
    sets = {name: read(bench.data, "test") for name, read in everyday.SETS.items()}
    sets["msc"] = msc.read(bench.data, "test")[::_MSC_STEP]
    for name, dialogues in sets.items():
        for _, dialogue in numbered(dialogues, name):
            earlier: list[Turn] = []
            for turn in dialogue.turns:
                if name != "oasst" or turn.speaker == "user":
                    reading = reader.read(Message("user", turn.text), earlier)
                    outcomes = {
                        "asks to erase": reading.forgets is not None,
                        "is not kept": reading.withheld,
                        "stores something": bool(reading.statements),
                    }
                    for measure, happened in outcomes.items():
                        if name == "tasks" or measure != "stores something":
                            tally.add(OURS, f"{name}: {measure}", happened)
                            if happened:
                                bench.mistake(OURS, f"{name}: {measure}", text=turn.text)
                earlier = [Turn("bot", turn.text)]
    return tally.table(metrics.proportion)


def replacements(bench: Bench) -> Table:
    """REALTALK has no labels for these, so `--errors` lists every one for someone to read."""
    tally = Tally()
    with bench.memory() as memory:
        for user, quiz in numbered(realtalk.read(bench.data), "realtalk"):
            for change in memory.ingest(quiz.messages, user_id=user):
                tally.add(OURS, "REALTALK: facts that replace another", change.action == "replaced")
                for old in change.previous if change.action == "replaced" else ():
                    bench.mistake(OURS, "replacement", old=wording(old), new=wording(change.fact))
    return tally.table(metrics.proportion)


def languages(bench: Bench) -> Table:
    """Each persona sentence is a fact, so each should be stored."""
    tally = Tally()
    for language in xpersona.LANGUAGES:
        for _, text in numbered(xpersona.sentences(bench.data, language)[:_SENTENCES], language):
            for system, settings in bench.systems().items():
                stored = PersonaExtractor(settings=settings).invoke(text)
                tally.add(system, f"XPersona, {language}: persona sentences stored", bool(stored))
    return tally.table(metrics.proportion)
