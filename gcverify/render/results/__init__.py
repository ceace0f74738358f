"""One file for each type of result, named after it: `CheckResult` has `check_result.py`.

Each has a function `describe(result, name)`, and loads when a result of its type is first shown.
"""
