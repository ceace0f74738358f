"""What a code or a task order is, whatever its numbering: `explain` and `equivalent`."""
