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


def test_sympy_input_is_not_reinterpreted():
    x = sympy.Symbol("x")
    for domain in (sympy.GF(2)[x], sympy.GF(2).frac_field(x)):
        with pytest.raises(gc.InputError, match=r"over GF\(2\) cannot have parameters"):
            gc.GradientCode(sympy.Matrix([[1, 1], [x, 0]]).to_DM(domain))
    with pytest.raises(gc.InputError, match="two different symbols are named 'x'"):
        gc.GradientCode(sympy.Matrix([[x, sympy.Symbol("x", positive=True)]]))


def test_networkx_can_compute_with_the_graph_and_write_it(tmp_path):
    graph = gc.GradientCode([["1/2", "sqrt(2)"], [0, -3]]).to_networkx()
    assert nx.to_numpy_array(graph)[:2, 2:].tolist() == [[0.5, 2**0.5], [0, -3]]
    with pytest.raises(TypeError, match="not real"):
        float(gc.parse_number("i"))
    code = gc.fractional_code(4, 1)
    nx.write_graphml(code.to_networkx(), tmp_path / "code.graphml")
    assert gc.GradientCode.from_networkx(nx.read_graphml(tmp_path / "code.graphml")) == code


def test_sympy_gets_the_shortest_forms():
    code = gc.GradientCode([["sqrt(2)", "-w7^6", "cos(pi/8)", "1 + sqrt(-3)"]])
    assert list(map(str, code.to_sympy())) == [
        "sqrt(2)",
        "exp(5*I*pi/7)",
        "cos(pi/8)",
        "2*exp(I*pi/3)",
    ]
    assert gc.GradientCode(code.to_sympy()) == code
