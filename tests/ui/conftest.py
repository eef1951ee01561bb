from contextlib import contextmanager

import pytest

from tests.browser import page  # noqa: F401
from tests.servers import serving
from tests.ui.demo import Demo, Visitor, scripted_model


@contextmanager
def _running(folder, model):
    with serving(model) as url:
        demo = Demo(folder, "--model", f"{url}/v1")
        try:
            yield demo
        finally:
            model.recover()
            demo.stop()
    log = demo.log.read_text()
    assert "Traceback" not in log, log
    assert not demo.refused.read_text()


@pytest.fixture(scope="module")
def _model():
    return scripted_model()


@pytest.fixture
def model(_model):
    yield _model
    _model.recover()


@pytest.fixture(scope="module")
def demo(tmp_path_factory, _model):
    """One server for many tests, each of which is a new visitor."""
    with _running(tmp_path_factory.mktemp("demo"), _model) as shared:
        shared.start()
        yield shared


@pytest.fixture
def unstarted_demo(tmp_path, model):
    with _running(tmp_path, model) as own:
        yield own


@pytest.fixture
def ana(page, demo):  # noqa: F811
    return Visitor(page, demo.url).arrive()
