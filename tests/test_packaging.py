import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3_000:]
    return done.stdout


@pytest.mark.install
def test_the_readme_example_runs_from_a_wheel_and_from_git_without_torch(tmp_path):
    example = re.findall(
        r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL
    )[0]
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")
    top_level = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    packages = {name for name in top_level if "dist-info" not in name}
    assert packages == {"lemon_agent", "eval_lab", "lemon_ui"}
    smoke = zipfile.ZipFile(wheel).read("eval_lab/selfchat/smoke.yaml")
    assert smoke == (ROOT / "configs/smoke.yaml").read_bytes()

    run(sys.executable, "-m", "venv", tmp_path / "env")
    python, pip, lemon = (tmp_path / "env/bin" / name for name in ("python", "pip", "lemon"))
    for number, source in enumerate([wheel, f"git+{ROOT.as_uri()}"]):
        (folder := tmp_path / str(number)).mkdir()
        run(pip, "install", "--no-compile", source)
        assert not re.search(r"^torch\b", run(pip, "list"), re.MULTILINE)
        printed = run(python, "-c", example, cwd=folder)
        assert "Porto" in printed and "Leeds" not in printed
        chat = subprocess.run([lemon, "chat"], cwd=folder, capture_output=True, text=True)
        assert "pip install '.[chat]'" in chat.stderr and "Traceback" not in chat.stderr
        demo = subprocess.run([f"{lemon}-demo"], cwd=folder, capture_output=True, text=True)
        assert "pip install '.[ui]'" in demo.stderr and "Traceback" not in demo.stderr
        serve = subprocess.run([lemon, "serve"], cwd=folder, capture_output=True, text=True)
        assert "pip install '.[server]'" in serve.stderr and "Traceback" not in serve.stderr
        assert "selfchat" in run(f"{lemon}-lab", "--help")
        run(pip, "uninstall", "--yes", "lemon-agent")


def test_onnxruntime_is_told_not_to_report_before_it_loads():
    watch = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def hook(event, args):
    if event == "import" and args[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(hook)
import lemon_agent
"""
    assert run(sys.executable, "-c", watch).split() == ["1"]
