"""The built-in algorithms. Each yields its rounds one at a time, for any ranks and root."""
