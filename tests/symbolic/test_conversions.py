"""Codes and orders, to SymPy and NetworkX and back."""

import networkx as nx
import pytest
import sympy

import gcverify as gc
from tests.conftest import EXAMPLES


@pytest.mark.parametrize("order", [1, 3, 4, 7, 8, 12])
def test_codes_go_there_and_back(order):
    code = gc.GradientCode([[f"1/2 - 3*w{order}", 0, 0], [f"w{order}^2", 1, 0], [0, 0, 0]])
    matrix = sympy.Matrix(code.rows)
    assert complex(matrix[0, 0]) == pytest.approx(complex(code.rows[0][0]))
    assert gc.GradientCode(matrix) == gc.GradientCode(code.to_sympy()) == code
    assert gc.GradientCode.from_networkx(code.to_networkx()) == code


def test_a_rounded_code_stays_rounded():
    code = gc.read_code(EXAMPLES / "floats" / "cyclic-6-2.csv")
    for copy in (
        gc.GradientCode.from_networkx(code.to_networkx()),
        gc.GradientCode(code.to_sympy()),
    ):
        result = gc.check(copy)
        assert (result.arithmetic, result.stragglers) == ("numerical", 2)


def test_orders_go_there_and_back():
    ragged = gc.TaskOrder([[2, 0, 2], [], [1]], tasks=5, target=2, stragglers=0)
    assert gc.TaskOrder.from_networkx(ragged.to_networkx()) == ragged
    assert gc.TaskOrder(gc.staircase_order(4, 3).to_sympy()) == gc.staircase_order(4, 3)
    with pytest.raises(gc.InputError, match="different lengths"):
        ragged.to_sympy()


def test_a_graph_must_say_which_nodes_are_workers():
    graph = nx.complete_bipartite_graph(2, 2)
    graph.add_edge(0, 1)
    for bad, message in ((graph, "one side"), (nx.path_graph(3), "bipartite")):
        with pytest.raises(gc.InputError, match=message):
            gc.GradientCode.from_networkx(bad)
