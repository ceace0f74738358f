"""The network file."""

from contextlib import suppress

from gcverify.collectives.network import Network, require_amount
from gcverify.core.errors import InputError, quoted
from gcverify.formats.files import FilePath, naming, read_bytes, write_text
from gcverify.formats.json_text import format_json, parse_json, require_format
from gcverify.formats.strict_keys import require_keys

KIND = "network"
VERSION = 1


def read_network(path: FilePath) -> Network:
    """Read a network file, as `collective fit` writes it, or standard input for "-"."""
    with naming(path):
        document = parse_json(read_bytes(path))
        if not isinstance(document, dict):
            raise InputError(f"a network is a JSON object, not {quoted(document)}")
        require_format(document, KIND, VERSION)
        require_keys(document, ("alpha", "beta"), ("gamma", "kind", "version", "comment"))
        return Network(*(_amount(key, document.get(key, 0)) for key in ("alpha", "beta", "gamma")))


def write_network(network: Network, path: FilePath, *, comment: str | None = None) -> None:
    """Write `network` as JSON. The file is replaced whole or not at all."""
    about = {} if comment is None else {"comment": comment}
    document = {"kind": KIND, "version": VERSION, **network_fields(network), **about}
    write_text(path, format_json(document))


def network_fields(network: Network) -> dict[str, object]:
    return {"alpha": network.alpha, "beta": network.beta, "gamma": network.gamma}


def _amount(key: str, value: object) -> float:
    if isinstance(value, str):  # `parse_json` leaves decimals as text.
        with suppress(ValueError):
            value = float(value)
    return require_amount(f'"{key}"', value)
