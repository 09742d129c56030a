"""Fitted models as checksummed JSON files. Loading runs no stored code."""

from __future__ import annotations

import hashlib
import json
import os
from binascii import a2b_base64, b2a_base64
from typing import Any

from kmeans_fast._config import __version__
from kmeans_fast._files import replacing
from kmeans_fast._json_values import decode, encode
from kmeans_fast._model import Model

FORMAT, VERSION = "kmeans_fast model", 2  # version 1 is the same without packed arrays
# The checksum is of this text, so that a file may be indented anew or have its line ends changed.
_canonical = json.JSONEncoder(sort_keys=True, allow_nan=False, check_circular=False).encode


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a fitted model as JSON, exactly. An existing file is replaced whole or not at all.

    A callable `init` is code, so the fitted centres are stored in its place.
    """
    text = dumps(model)
    with replacing(path) as file:
        file.write(text)


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote. A damaged or newer file raises a `ValueError`."""
    name = os.fspath(path)
    with open(path, "rb") as file:
        try:
            document = json.loads(file.read())
        except (ValueError, RecursionError) as error:
            raise _damaged(name, f"it is not JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{name} is not a kmeans_fast model. Give a file that save wrote.")
    version = document.get("format_version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, which is newer than the version {VERSION} that "
            f"kmeans_fast {__version__} reads. Upgrade with: pip install --upgrade kmeans_fast"
        )
    if version not in (1, VERSION):
        raise _damaged(name, f"its format version is {version!r}")
    try:
        stored, packed = document["model"], [*map(a2b_base64, document.get("packed", ()))]
        if document["sha256"] != _digest(_canonical(stored), packed):
            raise ValueError("its contents do not match its checksum")
        model = decode(stored, packed)
        if not isinstance(model, Model) or model.cluster_centers_.ndim != 2:
            raise ValueError("it holds no fitted model")
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise _damaged(name, reason) from None
    return model


def dumps(model: Model) -> bytes:
    if not isinstance(model, Model):
        raise TypeError(f"model is a {type(model).__name__}. Call save(model, path).")
    model._check_fitted()
    packed: list[bytes] = []
    body = _lay_out(encode(model, packed), depth=2, indent="\n  ")
    head = {"format": FORMAT, "format_version": VERSION, "written_by": __version__}
    head["sha256"] = _digest(_unfolded(body), packed)
    lines = "".join(f'  "{key}": {_canonical(value)},\n' for key, value in head.items())
    parts = [f'{{\n{lines}  "model": {body},\n  "packed": ['.encode()]
    # Base64 needs no escapes, and `json` would take longer to look for them than all the rest.
    for place, raw in enumerate(packed):
        parts += [b',\n    "' if place else b'\n    "', b2a_base64(raw, newline=False), b'"']
    return b"".join([*parts, b"\n  ]\n}\n"])


def _damaged(name: str, reason: str) -> ValueError:
    return ValueError(f"{name} is damaged ({reason}). Restore it, or fit and save the model again.")


def _digest(canonical: str, packed: list[bytes]) -> str:
    digest = hashlib.sha256(canonical.encode())
    for raw in packed:
        digest.update(raw)
    return digest.hexdigest()


def _lay_out(value: object, depth: int, indent: str) -> str:
    """The canonical text, with a line for each attribute. `json` would give each number one."""
    if not (depth and value and isinstance(value, dict)):
        return _canonical(value)
    inner = indent + "  "
    texts = {key: _lay_out(value[key], depth - 1, inner) for key in sorted(value)}
    lines = (f"{inner}{_canonical(key)}: {text}" for key, text in texts.items())
    return f"{{{','.join(lines)}{indent}}}"


def _unfolded(text: str) -> str:
    """The canonical text back from that layout, as writing the numbers again takes far longer."""
    return "".join(line.lstrip() + " " * line.endswith(",") for line in text.split("\n"))
