"""`write_report`: the file of `--report`, from Python."""

from gcverify.formats.files import FilePath, write_text
from gcverify.render.description import Description, describe
from gcverify.render.markdown import markdown


def write_report(
    result: object, path: FilePath, *, name: str | None = None, **options: object
) -> None:
    """Write a result as Markdown, calling the code, order or certificate `name`."""
    write_description(describe(result, name, **options), path)


def write_description(description: Description, path: FilePath) -> None:
    write_text(path, markdown(description))
