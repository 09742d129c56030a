"""Fitted models as JSON. Loading builds only the classes listed here, and runs no stored code."""

from __future__ import annotations

import hashlib
import json
import math
import os
from collections.abc import Iterable
from importlib import import_module
from typing import Any

import numpy as np

from kmeans_fast._config import __version__
from kmeans_fast._files import replacing
from kmeans_fast._model import Model

FORMAT, VERSION = "kmeans_fast model", 1
# Each stored name, and the module that defines its class.
CLASSES = {
    "KMeans": "_estimator",
    "MiniBatchKMeans": "_minibatch",
    "BisectingKMeans": "_bisecting",
    "TableKMeans": "tables._estimator",
    "Feature": "tables._preparation",
    "Report": "tables._report",
    "sklearn.KMeans": "sklearn",
    "sklearn.MiniBatchKMeans": "sklearn",
    "sklearn.BisectingKMeans": "sklearn",
}
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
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
            document = json.loads(data := file.read())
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
    if version != VERSION:
        raise _damaged(name, f"its format version is {version!r}")
    try:
        body = data.decode("latin-1").partition('"model": ')[2].rpartition("}")[0]
        stored, digest = document["model"], document["sha256"]
        if digest != _digest(_unfolded(body)) and digest != _digest(_canonical(stored)):
            raise ValueError("its contents do not match its checksum")
        model = _decode(stored)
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
    body = _lay_out(_encode(model), depth=2, indent="\n  ")
    head = {"format": FORMAT, "format_version": VERSION, "written_by": __version__}
    head["sha256"] = _digest(_unfolded(body))
    lines = "".join(f'  "{key}": {_canonical(value)},\n' for key, value in head.items())
    return f'{{\n{lines}  "model": {body}\n}}\n'.encode()


def _damaged(name: str, reason: str) -> ValueError:
    return ValueError(f"{name} is damaged ({reason}). Restore it, or fit and save the model again.")


def _digest(canonical: str) -> str:
    return hashlib.sha256(canonical.encode()).hexdigest()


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


def _encode(value: Any) -> Any:
    """JSON's own types stand for themselves, and an object's `type` says what else it is."""
    if isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind in "biuf":
        plain = value.astype(np.float64) if value.dtype.itemsize > 8 else value
        items = plain.ravel().tolist()
        items = items if np.isfinite(value).all() else [*map(_encode, items)]
        kind = "array" if isinstance(value, np.ndarray) else "scalar"
        return {"type": kind, "dtype": plain.dtype.name, "shape": value.shape, "values": items}
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        items = _encode(value.ravel().tolist())
        return {"type": "array", "dtype": "object", "shape": value.shape, "values": items}
    if isinstance(value, np.random.Generator):
        return {"type": "Generator", "state": _encode(value.bit_generator.state)}
    if isinstance(value, np.random.RandomState):
        return {"type": "RandomState", "state": _encode(value.get_state(legacy=False))}
    if isinstance(value, dict):
        return {"type": "dict", "items": [[*map(_encode, item)] for item in value.items()]}
    if name := _stored_name(type(value)):
        return _encode_object(name, vars(value))
    if hasattr(value, "toarray"):  # sparse starting centres
        return _encode(value.toarray())
    if hasattr(value, "__array__"):  # a frame of starting centres, or an index of names
        return _encode(np.asarray(value))
    if isinstance(value, tuple):
        return {"type": "tuple", "items": [*map(_encode, value)]}
    if isinstance(value, Iterable):
        return [*map(_encode, value)]
    raise TypeError(
        f"The model holds a {type(value).__name__}, which JSON cannot. Save one of kmeans_fast's "
        "own estimators, with numbers, text and arrays as its parameters."
    )


def _stored_name(kind: type) -> str | None:
    for name, module in CLASSES.items():
        if (kind.__module__, kind.__name__) == (f"kmeans_fast.{module}", name.split(".")[-1]):
            return name
    return None


def _encode_object(name: str, state: dict[str, Any]) -> dict[str, Any]:
    if callable(state.get("init")):
        state = state | {"init": state["cluster_centers_"]}
    return {"type": name, "attributes": {key: _encode(item) for key, item in state.items()}}


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item) if isinstance(item, dict | list) else item for item in value]
    if not isinstance(value, dict):
        return value
    match value["type"]:
        case "float":
            return float(value["value"])
        case "array" | "scalar" as kind:
            if (dtype := np.dtype(value["dtype"])).kind not in "biufO":
                raise ValueError(f"it has an array of {value['dtype']}")
            items = value["values"]
            is_plain = dtype.kind in "biu" or (dtype.kind == "f" and dict not in map(type, items))
            array = np.array(items if is_plain else _decode(items), dtype).reshape(value["shape"])
            return array if kind == "array" else array[()]
        case "tuple":
            return tuple(_decode(value["items"]))
        case "dict":
            return dict(_decode(value["items"]))
        case "Generator" | "RandomState" as kind:
            state = _decode(value["state"])
            if state["bit_generator"] not in BIT_GENERATORS:
                raise ValueError(f"it has the unknown generator {state['bit_generator']!r}")
            bits = getattr(np.random, state["bit_generator"])()
            if kind == "Generator":
                bits.state = state
                return np.random.Generator(bits)
            stream = np.random.RandomState(bits)
            stream.set_state(state)
            return stream
        case name if name in CLASSES:
            kind = getattr(import_module(f"kmeans_fast.{CLASSES[name]}"), name.split(".")[-1])
            state = {key: _decode(item) for key, item in value["attributes"].items()}
            if not issubclass(kind, Model):
                return kind(**state)
            model = kind()  # a parameter that is newer than the file takes its default
            vars(model).update(state)
            return model
    raise ValueError(f"it holds the unknown type {value['type']!r}")
