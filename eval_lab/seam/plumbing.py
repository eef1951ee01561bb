"""Errors, argument types and file readers, so that both commands fail and read alike."""

from lemon_agent.cli.console import run
from lemon_agent.core.arguments import Count, FactText, check, now, storable
from lemon_agent.errors import FileError, ModelError, needs_extra
from lemon_agent.formats import chatlog
from lemon_agent.formats.jsonfile import at_line, check_nesting, explain, read_text, read_values
from lemon_agent.formats.message import without_reasoning
from lemon_agent.models.cachefolder import cache_folder
