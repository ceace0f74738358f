"""Files of gradient codes, task orders and placements."""
