"""The search for the task order with the least mean completion time."""
