"""Rules for the source as a whole. The layers are import-linter's, and banned calls are ruff's."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import pytest

from tests.support import ROOT

PACKAGE = ROOT / "minigpt_input"


def modules_in(package):
    """The syntax tree of each file, by the name under which it is imported."""
    trees = {}
    for path in sorted(package.rglob("*.py")):
        name = ".".join(path.relative_to(package.parent).with_suffix("").parts)
        trees[name.removesuffix(".__init__")] = ast.parse(path.read_bytes())
    return trees


def imported_by(tree, modules):
    """Every import counts, also one inside a function or under TYPE_CHECKING."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in modules else node.module


def import_circle(package):
    modules = modules_in(package)
    imports = {name: set(imported_by(tree, modules)) for name, tree in modules.items()}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return error.args[1][::-1]  # each imports the next
    return None


def test_no_files_import_each_other_in_a_circle():
    assert import_circle(PACKAGE) is None


@pytest.mark.parametrize(
    "way_back",
    [
        "import toy.first",
        "def late():\n    from toy.first import name",
        "if TYPE_CHECKING:\n    from toy import first",
    ],
)
def test_a_circle_is_found_however_it_is_written(way_back, tmp_path):
    (toy := tmp_path / "toy").mkdir()
    (toy / "first.py").write_text("from toy.second import name")
    (toy / "second.py").write_text(way_back)
    assert set(import_circle(toy)) == {"toy.first", "toy.second"}


def repeated(named_places):
    places = defaultdict(list)
    for name, place in named_places:
        places[name].append(place)
    return {name: found for name, found in places.items() if len(found) > 1}


def test_no_two_files_share_a_name():
    # A command's file has the command's name, and tiktoken's modules have tiktoken's names.
    paths = [path.relative_to(PACKAGE) for path in PACKAGE.rglob("[!_]*.py")]
    own_names = [path for path in paths if path.parts[0] not in ("cli", "tiktoken")]
    assert repeated((path.name, str(path)) for path in own_names) == {}


def test_no_public_class_name_means_two_things():
    classes = [
        (node.name, module)
        for module, tree in modules_in(PACKAGE).items()
        for node in tree.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    ]
    assert repeated(classes) == {}
