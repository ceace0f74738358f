"""The options that settle how a table is laid out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Column = int | str


@dataclass(frozen=True, kw_only=True)
class TableLayout:
    """How a table is laid out, for files that could be read in more than one way.

    Every reader takes one as `layout`. A column is given by its name in the header, or by its place
    in the file, counted from 0. Whatever is left as None is told from the table.

    Attributes:
        header: Whether the first row, after any titles, names the columns.
        label_column: The column that labels the rows, or False if there is none.
        columns: The columns that hold the data, in order. The others are passed over.
        empty_rows: Whether an empty row is data: an idle worker, or a round without replies.
        round_column: In a long trace, the column of rounds.
        worker_column: In a long trace, the column of workers.
        task_column: In a long trace with a time for each task, the column of tasks.
        time_column: In a long trace, the column of times.
        start_column: In a long trace, a column of starting times to subtract from `time_column`.

    >>> TableLayout(header=True, columns=["rank0", "rank1"]).columns
    ['rank0', 'rank1']
    """

    header: bool | None = None
    label_column: Column | Literal[False] | None = None
    columns: Sequence[Column] | None = None
    empty_rows: bool | None = None
    round_column: Column | None = None
    worker_column: Column | None = None
    task_column: Column | None = None
    time_column: Column | None = None
    start_column: Column | None = None

    @property
    def is_long(self) -> bool:
        """Whether it names a column of a long trace."""
        labels = (self.round_column, self.worker_column, self.task_column)
        return any(each is not None for each in (*labels, self.time_column, self.start_column))


AUTOMATIC = TableLayout()
