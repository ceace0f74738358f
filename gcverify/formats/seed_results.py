"""A seed search's result as a JSON object."""

from gcverify.formats.codes.code_file import written_rows
from gcverify.formats.results import exact_text
from gcverify.search.seeds.result import SeedResult


def seed_document(result: SeedResult) -> dict[str, object]:
    facts = {key: value for key, value in vars(result).items() if key != "code"}
    return {
        "kind": "seed-search-result",
        "version": 1,
        **facts,
        "exact": exact_text(result.exact),
        "baselines": [{**vars(each), "exact": exact_text(each.exact)} for each in result.baselines],
        "rows": written_rows(result.code),
    }
