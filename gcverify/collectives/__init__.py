"""Communication schedules: whether they compute their collective, and what they cost."""
