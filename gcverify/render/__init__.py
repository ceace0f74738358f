"""Results as text for people: on the terminal, and as Markdown."""
