"""The package's imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import kmeans_fast

ROOT = Path(kmeans_fast.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imported_by(node):
    """Imports inside functions count. Those that only a type checker reads do not."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0
        names = (f"{node.module}.{alias.name}" for alias in node.names)
        yield from (name if name in MODULES else node.module for name in names)
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from imported_by(child)


def test_no_module_imports_itself_through_others():
    graph = {
        name: MODULES.keys() & imported_by(ast.parse(path.read_bytes()))
        for name, path in MODULES.items()
    }
    order = list(TopologicalSorter(graph).static_order())  # raises CycleError, naming the modules
    assert order.index("kmeans_fast._fit") < order.index("kmeans_fast._estimator")
    assert "kmeans_fast.cli._blocks" in graph["kmeans_fast.cli._delimited"]
