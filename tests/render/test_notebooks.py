import pickle

import gcverify as gc


def test_numbers_codes_and_orders_are_typeset():
    assert gc.parse_number("w8 - w8^3")._repr_latex_() == r"$\displaystyle \sqrt{2}$"
    code = gc.GradientCode([["1/2", 1], [0, "w3^2"]])
    assert r"\frac{1}{2} & 1 \\" + "\n  0 & \\omega_{3}^{2}" in code._repr_latex_()
    assert code._repr_markdown_().startswith("2 workers, 2 parts, load 2, over Q(w3)\n\n$$")
    assert "& 2 & 1 & 4 & 3" in gc.staircase_order(4, 3)._repr_latex_()


def test_a_large_code_is_summarised():
    code = gc.fractional_code(100, 1)
    assert code._repr_latex_() is None
    assert code._repr_markdown_() == "100 workers, 100 parts, load 2, over Q"


def test_results_are_as_brief_as_in_the_terminal():
    result = gc.check(gc.odd_cycle_code(5))
    assert result._repr_markdown_().startswith("**Holds: the code tolerates 1 straggler")
    assert "| 3 | 2 | 10 | 20.0% | 2 |" in result._repr_markdown_()
    assert result._repr_latex_() is None
    assert pickle.loads(pickle.dumps(result)) == result
    assert "5 more rows" in gc.check_schedule_range("mst-reduce", range(2, 21))._repr_markdown_()
