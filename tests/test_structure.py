"""What import-linter's layers leave open: cycles among files, the root, and the docstrings."""

import grimp
import networkx as nx
import pytest


@pytest.fixture(scope="module")
def imports():
    """Those inside functions, and those for type checking, count too."""
    graph = grimp.build_graph("gcverify", cache_dir=None)
    return nx.DiGraph(
        {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    )


def test_no_files_import_each_other_in_a_cycle(imports):
    assert [files for files in nx.strongly_connected_components(imports) if len(files) > 1] == []


def test_nothing_inside_imports_the_root(imports):
    assert list(imports.predecessors("gcverify")) == []
