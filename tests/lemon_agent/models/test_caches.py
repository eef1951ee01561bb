import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file

from lemon_agent.models.recent import Recent
from lemon_agent.models.table import Table


def test_the_least_recent_go_once_the_sizes_pass_the_limit():
    recent = Recent(list, len, limit=6)
    used, unused = recent("ab"), recent("cd")
    assert recent("ab") is used
    recent("efg")
    assert recent("ab") is used
    assert recent("cd") is not unused
    assert recent("too large to keep") == list("too large to keep")


def test_threads_that_ask_at_once_share_one_result():
    barrier = threading.Barrier(2, timeout=30)
    recent = Recent(lambda _: [barrier.wait()], len, limit=1)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(recent, "aa")
    assert first is second is recent("a")


@pytest.mark.parametrize("kind", ["float32", "float16"])
def test_a_table_gives_the_rows_that_were_saved(kind, tmp_path):
    matrix = np.arange(12, dtype=kind).reshape(4, 3)
    save_file({"before": -matrix, "table": matrix}, path := tmp_path / "model.safetensors")
    table = Table(path, "table")
    assert np.concatenate([table.row(3), table.row(0)]).tolist() == matrix[[3, 0]].tolist()
