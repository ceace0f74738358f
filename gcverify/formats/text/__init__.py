"""From bytes to cells: the formats in which a table may come, whatever it is a table of."""
