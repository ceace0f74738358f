"""How a command says what became of its `--certificate`."""

import os

from gcverify.cli.command import Run
from gcverify.cli.streams import tell
from gcverify.formats.files import display_name


def note_certificate(run: Run, path: str, obstacle: str | None) -> dict[str, object]:
    """Say that it is written, or what prevented that. Returns the same for the JSON."""
    if run.is_interrupted:
        obstacle = "interrupted"
    outcome = f"{display_name(path)} written"
    if obstacle is not None:
        outcome = f"{display_name(path)} not written: {obstacle}"
        if os.path.isfile(path):
            outcome += ". The file of that name is an older one"
        tell(f"Warning: {outcome}")
    run.note("certificate", outcome)
    return {"written": obstacle is None, "reason": obstacle}
