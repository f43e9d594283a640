"""Sends a staged folder to the Hub."""

from pathlib import Path

from huggingface_hub import HfApi

# What an earlier upload may have left that the new one does not overwrite.
OUTDATED = {"model": None, "dataset": ["data/*.parquet"], "space": ["*.whl", "model.txt"]}


def check_destination(repo: str, kind: str, update: bool) -> None:
    """A repo that a failed upload left empty is free."""
    api = HfApi()
    if update or not api.repo_exists(repo, repo_type=kind):
        return
    if set(api.list_repo_files(repo, repo_type=kind)) - {".gitattributes"}:
        raise FileExistsError(
            f"the {kind} {repo} already exists; choose another name, or pass --update to replace it or to resume"
        )


def upload(folder: Path, repo: str, kind: str, public: bool = False, update: bool = False) -> str:
    """Returns the repo's URL. One that exists keeps its visibility."""
    api, sdk = HfApi(), "gradio" if kind == "space" else None
    url = api.create_repo(repo, repo_type=kind, private=not public, exist_ok=True, space_sdk=sdk)
    outdated = OUTDATED[kind] if update else None
    api.upload_folder(repo_id=url.repo_id, repo_type=kind, folder_path=folder, delete_patterns=outdated)
    return str(url)
