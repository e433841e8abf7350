"""A model as bytes: named arrays and one JSON object, never a pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..features.extraction import FEATURE_VERSION

About = dict[str, Any]
Arrays = dict[str, Any]
_T = TypeVar("_T")


class UnreadableModel(ValueError):
    """The bytes are corrupt, or were made for other features or another starter."""


def write(about: About, arrays: Arrays) -> bytes:
    header = json.dumps({"feature_version": FEATURE_VERSION, **about}).encode()
    buffer = io.BytesIO()
    np.savez_compressed(buffer, about=np.frombuffer(header, np.uint8), **arrays)
    return buffer.getvalue()


def read(data: bytes, build: Callable[[About, Arrays], _T]) -> _T:
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            arrays = dict(archive)
        about = json.loads(arrays.pop("about").tobytes())
        if about["feature_version"] != FEATURE_VERSION:
            raise ValueError("it was trained on another version of the features")
        return build(about, arrays)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UnreadableModel(str(error)) from error
