"""A model's values as JSON's, and back. Decoding builds only the classes listed here."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_fast._model import Model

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
MOST_LISTED = 256  # nobody reads a longer array, and digits cost many times what bytes do
NARROW_FIRST = [np.iinfo(name) for name in ("int8", "uint8", "int16", "uint16", "int32")]


def encode(value: Any, packed: list[bytes]) -> Any:
    """JSON's own types stand for themselves, and an object's `type` says what else it is.

    The bytes of each long array are appended to `packed`.
    """
    if isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind in "biuf":
        return _encode_numbers(value, packed)
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    inner = partial(encode, packed=packed)
    if isinstance(value, np.ndarray):
        items = inner(value.ravel().tolist())
        return {"type": "array", "dtype": "object", "shape": value.shape, "values": items}
    if isinstance(value, np.random.Generator):
        return {"type": "Generator", "state": inner(value.bit_generator.state)}
    if isinstance(value, np.random.RandomState):
        return {"type": "RandomState", "state": inner(value.get_state(legacy=False))}
    if isinstance(value, dict):
        return {"type": "dict", "items": [[*map(inner, item)] for item in value.items()]}
    if name := _stored_name(type(value)):
        state = vars(value)
        if callable(state.get("init")):
            state = state | {"init": state["cluster_centers_"]}
        return {"type": name, "attributes": {key: inner(item) for key, item in state.items()}}
    if hasattr(value, "toarray"):  # sparse starting centres
        return inner(value.toarray())
    if hasattr(value, "__array__"):  # a frame of starting centres, or an index of names
        return inner(np.asarray(value))
    if isinstance(value, tuple):
        return {"type": "tuple", "items": [*map(inner, value)]}
    if isinstance(value, Iterable):
        return [*map(inner, value)]
    raise TypeError(
        f"The model holds a {type(value).__name__}, which JSON cannot. Save one of kmeans_fast's "
        "own estimators, with numbers, text and arrays as its parameters."
    )


def _encode_numbers(value: Any, packed: list[bytes]) -> dict[str, Any]:
    kind = "array" if isinstance(value, np.ndarray) else "scalar"
    value = value.astype(np.float64) if value.dtype.itemsize > 8 else value
    head = {"type": kind, "dtype": value.dtype.name, "shape": value.shape}
    if value.size > MOST_LISTED:
        dtype = _narrowest(value)
        packed.append(value.astype(dtype.newbyteorder("<"), copy=False).tobytes())
        return head | {"packed": len(packed) - 1, "packed_as": dtype.name}
    items = value.ravel().tolist()
    return head | {"values": items if np.isfinite(value).all() else encode(items, packed)}


def _narrowest(values: NDArray[Any]) -> np.dtype[Any]:
    if values.dtype.kind not in "iu":
        return values.dtype
    least, most = int(values.min()), int(values.max())
    fitting = (kind.dtype for kind in NARROW_FIRST if kind.min <= least and most <= kind.max)
    return next(fitting, values.dtype)


def _stored_name(kind: type) -> str | None:
    for name, module in CLASSES.items():
        if (kind.__module__, kind.__name__) == (f"kmeans_fast.{module}", name.split(".")[-1]):
            return name
    return None


def decode(value: Any, packed: list[bytes]) -> Any:
    if isinstance(value, list):
        return [decode(item, packed) for item in value]
    if not isinstance(value, dict):
        return value
    match value["type"]:
        case "float":
            return float(value["value"])
        case "array":
            return _decode_array(value, packed)
        case "scalar":
            return _decode_array(value, packed)[()]
        case "tuple":
            return tuple(decode(value["items"], packed))
        case "dict":
            return dict(decode(value["items"], packed))
        case "Generator" | "RandomState" as kind:
            state = decode(value["state"], packed)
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
            state = {key: decode(item, packed) for key, item in value["attributes"].items()}
            if not issubclass(kind, Model):
                return kind(**state)
            model = kind()  # a parameter that is newer than the file takes its default
            vars(model).update(state)
            return model
    raise ValueError(f"it holds the unknown type {value['type']!r}")


def _decode_array(value: dict[str, Any], packed: list[bytes]) -> NDArray[Any]:
    if (dtype := np.dtype(value["dtype"])).kind not in "biufO":
        raise ValueError(f"it has an array of {value['dtype']}")
    if "packed" in value:
        stored = np.dtype(value["packed_as"]).newbyteorder("<")
        items: Any = np.frombuffer(packed[value["packed"]], stored)
    else:
        items = value["values"]
        if dtype.kind == "O" or dict in map(type, items):
            items = decode(items, packed)
    return np.array(items, dtype).reshape(value["shape"])
