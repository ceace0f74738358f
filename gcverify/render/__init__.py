"""Results for people and for scripts.

Each result is described once, in `results/`. The terminal, JSON, Markdown and LaTeX are renderings
of that `Description`.
"""
