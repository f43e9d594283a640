import base64
import json
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import datasets
import numpy as np
import pytest
from huggingface_hub import DatasetCard, ModelCard, SpaceCard
from PIL import Image
from scenes import TABLE, assert_same, tiny_simsac
from transformers import pipeline

from change_correspondence.data.sources import open_pairs, open_splits


class StandInHub(BaseHTTPRequestHandler):
    """Enough of the Hub's API to create a repo and commit files to it."""

    def reply(self, status, content):
        self.send_response(status)
        self.send_header("X-Error-Code", "RepoNotFound" if status == 404 else "")
        self.send_header("Content-Length", str(len(body := json.dumps(content).encode())))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        repo = self.server.repo
        if "/tree/" in self.path:
            return self.reply(200, [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in repo["files"]])
        self.reply(200 if repo else 404, {"id": "me/it", "sha": "0" * 40})

    def do_POST(self):
        body, repo = self.rfile.read(int(self.headers["Content-Length"])), self.server.repo
        home = f"http://127.0.0.1:{self.server.server_port}"
        if self.path.endswith("/repos/create"):
            repo |= {} if repo else json.loads(body) | {"files": {}}
            prefix = {"dataset": "datasets/", "space": "spaces/"}.get(repo.get("type"), "")
            self.reply(200, {"url": f"{home}/{prefix}me/it"})
        elif "/preupload/" in self.path:
            files = [x | {"uploadMode": "regular", "shouldIgnore": False} for x in json.loads(body)["files"]]
            self.reply(200, {"files": files})
        elif "/commit/" in self.path:
            for step in map(json.loads, body.splitlines()):
                if step["key"] == "file":
                    repo["files"][step["value"]["path"]] = base64.b64decode(step["value"]["content"])
                elif step["key"] == "deletedFile":
                    del repo["files"][step["value"]["path"]]
            self.reply(200, {"commitUrl": f"{home}/me/it/commit/{'1' * 40}", "commitOid": "1" * 40})
        else:
            self.reply(200, {})


@pytest.fixture
def hub(monkeypatch):
    """The stand-in's one repo, which is empty until it is created."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StandInHub) as server:
        server.repo = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_TOKEN", "for-the-stand-in")
        yield server.repo
        server.shutdown()


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("kind", ["model", "dataset"])
def test_upload_is_private_and_is_what_the_dry_run_wrote(command, hub, labelled, tmp_path, kind):
    what = ("publish", kind, labelled) if kind == "dataset" else ("publish", kind)
    command(*what, "--repo", "me/it", "--dry-run", tmp_path)
    assert not hub
    assert command(*what, "--repo", "me/it")[0] == 0
    assert hub["visibility"] == "private" and hub["files"] == files_in(tmp_path)
    code, _, error = command(*what, "--repo", "me/it")
    assert code == 2 and "--update" in error


def test_public_space_and_its_update(command, hub):
    command("publish", "space", "me/tuned", "--repo", "me/it", "--public")
    assert (hub["visibility"], hub["sdk"], hub["files"]["model.txt"]) == ("public", "gradio", b"me/tuned\n")
    assert command("publish", "space", "--repo", "me/it", "--update")[0] == 0
    assert "model.txt" not in hub["files"]


WITHOUT_OUR_IMPORT = """
import json, sys
from transformers import AutoModel, AutoProcessor, pipeline
folder, output, *photos = sys.argv[1:]
pipe = pipeline(model=folder, trust_remote_code=True)
AutoProcessor.from_pretrained(folder, trust_remote_code=True)
AutoModel.from_pretrained(folder, trust_remote_code=True).save_pretrained(output)
print(json.dumps([pipe(photos), pipeline("change-correspondence", model=folder, trust_remote_code=True)(photos)]))
"""


def test_publish_load_tune_and_reload(command, pipe, example, labelled, tmp_path):
    command("publish", "model", "--dry-run", published := tmp_path / "published")
    assert ModelCard.load(published / "README.md").data.library_name == "transformers"
    arguments = sys.executable, "-c", WITHOUT_OUR_IMPORT, published, tmp_path / "saved", *example
    environment = os.environ | {"HF_MODULES_CACHE": str(tmp_path / "modules")}
    for result in json.loads(subprocess.run(arguments, stdout=subprocess.PIPE, check=True, env=environment).stdout):
        assert_same(result, pipe(example))
    assert files_in(tmp_path / "saved").keys() == {"config.json", "preprocessor_config.json", "model.safetensors"}
    assert "auto_map" not in (tmp_path / "saved/config.json").read_text()

    command("train", "--model", published, "--data", labelled, "--output", tmp_path / "tuned", "--steps", 1)
    command("publish", "model", tmp_path / "tuned", "--dry-run", again := tmp_path / "again")
    assert files_in(again).keys() == files_in(published).keys()
    assert "| Pair F1 |" in ModelCard.load(again / "README.md").text
    assert pipeline("change-correspondence", model=str(again))(example)["verdict"] == "changed"


def test_model_without_a_card_gets_one_that_claims_nothing(command, tmp_path):
    tiny_simsac().save_pretrained(tmp_path / "model")
    command("publish", "model", tmp_path / "model", "--dry-run", tmp_path / "staged")
    assert "No results" in ModelCard.load(tmp_path / "staged/README.md").text


def test_dataset_loses_its_locations_and_nothing_else(command, tmp_path):
    (mine := tmp_path / "mine").mkdir()
    exif = Image.Exif()
    exif[0x0112], exif.get_ifd(0x8825)[18] = 6, "a secret place"
    Image.fromarray(TABLE).save(mine / "phone.jpg", exif=exif)
    Image.fromarray(TABLE).save(mine / "bare.jpg")
    assert b"a secret place" in (mine / "phone.jpg").read_bytes()
    row = {"before_file_name": "bare.jpg", "after_file_name": "phone.jpg", "changes": [{"box_after": [1, 2, 30, 590]}]}
    (mine / "metadata.jsonl").write_text(json.dumps(row))
    command("publish", "dataset", mine, "--dry-run", staged := tmp_path / "staged")
    (stored,) = datasets.load_dataset(str(staged), split="train", cache_dir=tmp_path / "cache")
    assert not stored["after"].getexif() and not stored["after"].info
    assert stored["before"].format == "JPEG"
    for name in "before", "after", "boxes":
        np.testing.assert_array_equal(*(getattr(open_pairs(folder)[0], name) for folder in (mine, staged)))
    assert DatasetCard.load(staged / "README.md").data.configs[0]["data_files"][0]["split"] == "train"


def test_unfinished_synthesis_is_not_published(command, photo_folder, tmp_path):
    command(
        "synthesize", photo_folder, tmp_path / "set", "--pairs", 2, "--shard-size", 1, "--part", "1/2", "--workers", 0
    )
    assert "1 of its 2 pairs" in command("publish", "dataset", tmp_path / "set", "--dry-run", tmp_path / "staged")[2]


def test_space_has_a_wheel_with_everything(command, tmp_path):
    command("publish", "space", "--dry-run", tmp_path)
    assert SpaceCard.load(tmp_path / "README.md").data.app_file == "app.py" and (tmp_path / "app.py").is_file()
    assert "gradio" in (tmp_path / "requirements.txt").read_text()
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        names = {name.rsplit("/")[-1] for name in wheel.namelist()}
    assert {"model.safetensors", "verdict.html", "unrelated.jpg", "model.md", "METADATA", "LICENSE"} <= names


def test_a_dataset_keeps_its_own_card_licence_and_every_split(command, labelled, tmp_path):
    for split in "val", "validation", "night-time":
        shutil.copytree(labelled, tmp_path / "mine" / split)
    (tmp_path / "mine/README.md").write_text("---\nlicense: cc-by-4.0\n---\nOur warehouse.")
    (tmp_path / "mine/LICENSE.txt").write_text("Terms")
    command("publish", "dataset", tmp_path / "mine", "--dry-run", staged := tmp_path / "staged")
    card = DatasetCard.load(staged / "README.md")
    assert (card.data.license, card.text.strip()) == ("cc-by-4.0", "Our warehouse.")
    assert (staged / "LICENSE.txt").read_text() == "Terms"
    assert open_splits(staged).keys() == {"val", "validation", "night_time"}


def test_an_upload_that_failed_can_be_repeated(command, hub):
    hub |= {"type": "model", "files": {".gitattributes": b""}}
    assert command("publish", "model", "--repo", "me/it")[0] == 0 and "model.safetensors" in hub["files"]


def test_the_processor_can_be_pushed(pipe, hub, monkeypatch):
    monkeypatch.setattr("transformers.utils.hub.create_and_tag_model_card", lambda *_, **__: ModelCard(""))
    pipe.processor.push_to_hub("me/it")
    assert json.loads(hub["files"]["config.json"])["threshold"] == pipe.threshold
