import uuid

import pytest
from hypothesis import settings

from lemon_agent import PersonaMemory
from tests.servers import ChromaServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def chroma_server(tmp_path_factory):
    with ChromaServer(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def memory(tmp_path):
    with PersonaMemory(tmp_path / "memory") as opened:
        yield opened


@pytest.fixture(params=["folder", "server"])
def place(request, tmp_path):
    """Arguments for an empty memory, in a folder and on a server in turn."""
    if request.param == "folder":
        return {"location": tmp_path / "memory", "collection": "lemon"}
    return {
        "location": request.getfixturevalue("chroma_server").url,
        "collection": uuid.uuid4().hex,
    }


@pytest.fixture
def anywhere(place):
    with PersonaMemory(**place) as opened:
        yield opened


@pytest.fixture
def shared(chroma_server):
    """Two memories that share only the server, and their collection."""
    name = uuid.uuid4().hex
    with (
        chroma_server.client() as client,
        PersonaMemory(chroma_server.url, collection=name) as ours,
        PersonaMemory(client, collection=name) as theirs,
    ):
        yield ours, theirs, client.get_collection(name)
