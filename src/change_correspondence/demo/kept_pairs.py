"""The pairs that one visitor has corrected and kept."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from ..data.rows import Row
from ..data.storage import write_rows
from ..io.files import digest
from ..result import SIDES


class KeptPairs:
    def __init__(self) -> None:
        self.scratch = TemporaryDirectory(prefix="change-correspondence-")
        self.rows: dict[tuple[Path, ...], Row] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def add(self, row: Row) -> None:
        """A pair that is kept again replaces its earlier labels. The photos are copied, as uploads expire."""
        copies = {side: Path(self.scratch.name, digest(row[side].read_bytes()) + row[side].suffix) for side in SIDES}
        for side, copy in copies.items():
            shutil.copyfile(row[side], copy)
        self.rows[tuple(copies.values())] = row | copies

    def as_zip(self) -> str:
        with TemporaryDirectory() as root:
            write_rows(self.rows.values(), Path(root, "kept-pairs"))
            return shutil.make_archive(str(Path(self.scratch.name, "kept-pairs")), "zip", root)
