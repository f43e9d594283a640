"""Imports run one way, in the order that docs/layout.md gives."""

import ast
import json
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

from scenes import assert_same

import change_correspondence

PACKAGE = Path(change_correspondence.__file__).parent
ORDER = [
    *(
        "examples",
        "geometry",
        "result",
        "findings",
        "io",
        "matching",
        "preprocess",
        "models",
        "naming",
        "postprocess",
        "watching",
        "engine",
        "processing",
        "pipeline",
    ),
    *("drawing", "data", "evaluation", "training", "reports", "hub", "jobs", "demo", "__init__"),
]


def imported_parts(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            root, *parts = resolve_name("." * node.level + (node.module or ""), package).split(".")
            if root == PACKAGE.name:
                yield parts[0] if parts else "__init__"


def test_each_part_imports_only_those_before_it():
    backwards = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        backwards += [(path.name, part) for part in imported_parts(path) if ORDER.index(part) > ORDER.index(own)]
    assert not backwards


def test_a_comparison_loads_neither_the_demo_nor_datasets(example):
    program = (
        "import sys, change_correspondence, transformers;"
        "transformers.pipeline('change-correspondence')(tuple(sys.argv[1:]));"
        "print(sorted({'gradio', 'datasets', 'matplotlib', 'av', 'kornia'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, *example], text=True).strip() == "[]"


def test_the_command_gives_the_pipelines_result_without_its_imports(pipe, example):
    program = (
        "import sys, change_correspondence_cli as command;"
        "command.main();"
        "print(sorted({'transformers.modeling_utils', 'torch._dynamo', 'sympy'} & set(sys.modules)))"
    )
    arguments = sys.executable, "-c", program, "detect", *example, "--json"
    finished = subprocess.run(arguments, capture_output=True, text=True, check=True)
    result, imported = finished.stdout.splitlines()
    assert_same(json.loads(result), pipe(example))
    assert (imported, finished.stderr) == ("[]", "")
