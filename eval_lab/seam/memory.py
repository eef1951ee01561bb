"""The memory's types and steps, so that training and benchmarks run the very code that ships."""

from lemon_agent.core.facts import Action, Span, Speaker, Statement, unpunctuated, wording
from lemon_agent.core.ledger import Ledger
from lemon_agent.core.messages import Message, Voice
from lemon_agent.core.rows import (
    Array,
    FactRow,
    Owner,
    PassageRow,
    Receipt,
    Relation,
    Said,
    digest,
    unowned_fact,
)
from lemon_agent.core.shelf import Shelf
from lemon_agent.core.transcript import overlap
from lemon_agent.models.backbone import CHECKPOINT, GRAPH, SKETCH, TOKENIZER, Backbone
from lemon_agent.models.encoder import OPENING_TOKENS, Encoder
from lemon_agent.models.tokens import MAX_TOKENS, configured
from lemon_agent.models.weights import FORMAT, PARTS, SHIPPED, Part, load_parts
from lemon_agent.read import dates, speakers
from lemon_agent.read.lexical import terms, tokens
from lemon_agent.read.matcher import (
    DENSE_FEATURES,
    LEXICAL_FEATURES,
    Matcher,
    damped,
    turn_segments,
)
from lemon_agent.read.pool import Pool, Scope
from lemon_agent.read.query import CONTEXT_TURNS, Query, recent_turns
from lemon_agent.read.ranker import summary, table
from lemon_agent.read.recall import best_first
from lemon_agent.settings import REVISION_CANDIDATES
from lemon_agent.steps import build_steps
from lemon_agent.write import clauses, passages
from lemon_agent.write.clauses import (
    HAN,
    Clause,
    last_question,
    sentences,
    split,
    split_at_punctuation,
    tidy,
)
from lemon_agent.write.extractor import KEEP, SEGMENTS, Extractor, layout, windows
from lemon_agent.write.labels import (
    ABOUT_OTHER,
    ACTS,
    BEGINS,
    FACT,
    FLAGS,
    LEANS,
    NAMED,
    PASSING,
    READER_SEGMENTS,
    READER_TURNS,
    STANDING,
    TOPICS,
    VOICES,
)
from lemon_agent.write.passages import is_sketched
from lemon_agent.write.reader import ContextReader
from lemon_agent.write.reading import Turn
from lemon_agent.write.reviser import DUPLICATES, Reviser, as_request, decide, pair_segments
from lemon_agent.write.secrets import MASK, mask
