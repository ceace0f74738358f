"""The model file that `fit` writes."""

from typing import Any

from gcverify.core.errors import InputError
from gcverify.delay.fitting import Fit
from gcverify.delay.model import Trace, parse_model
from gcverify.formats.files import FilePath, naming, write_text
from gcverify.formats.json_text import format_json, require_format
from gcverify.formats.text.documents import read_document
from gcverify.formats.traces.trace_file import trace_from_document

KIND = "delay-model"
VERSION = 1


def read_model(path: FilePath) -> str | Trace:
    """What `--model FILE` takes: the model in a file from `write_model`, as text, or a trace."""
    with naming(path):
        document = read_document(path)
        if not isinstance(document, dict) or not document.keys() & {"kind", "model"}:
            return trace_from_document(document)
        require_format(document, KIND, VERSION)
        model = document.get("model")
        if not isinstance(model, str):
            raise InputError('the key "model" must hold text such as "exp(1)"')
        parse_model(model)
        return model


def write_model(fit: Fit, path: FilePath) -> None:
    """Write a fitted model as JSON, with how well it fits. `read_model` reads it back."""
    write_text(path, format_json({"kind": KIND, "version": VERSION, **fit_fields(fit)}))


def fit_fields(fit: Fit) -> dict[str, Any]:
    return {
        "model": fit.model,
        "pooled": fit.pooled,
        "rounds": fit.trace.rounds,
        "workers": fit.trace.workers,
        "missing": fit.missing,
        "unequal": fit.unequal,
        "slowest_worker": fit.slowest_worker + 1,
        "slowdown": fit.slowdown,
        "correlated": fit.correlated,
        "correlation": fit.correlation,
        "warnings": list(fit.warnings),
        "fits": list(map(vars, fit.fits)),
        "scores": dict(fit.scores),
    }
