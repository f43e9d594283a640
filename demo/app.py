"""The Space. `change-correspondence publish space` puts the package's wheel beside this file."""

import importlib
import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent

if not importlib.util.find_spec("change_correspondence"):
    # A Space installs requirements.txt before it copies its files, so the wheel cannot be listed there.
    folder = tempfile.mkdtemp()
    install = ["pip", "install", "--no-index", "--no-deps", "--target", folder, *HERE.glob("*.whl")]
    subprocess.run([sys.executable, "-m", *install], check=True)
    sys.path.insert(0, folder)

if __name__ == "__main__":
    from transformers import pipeline

    from change_correspondence.demo.interface import launch

    model = (HERE / "model.txt").read_text().strip() if (HERE / "model.txt").exists() else None
    launch(pipeline("change-correspondence", model=model))
