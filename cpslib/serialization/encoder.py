"""Convert an object to a JSON tree, with its arrays as entries of a zip archive."""

import zipfile
from collections import deque
from typing import Any

import numpy as np

from cpslib.serialization.allowlist import resolve_stored_path
from cpslib.serialization.migrations import get_path


class Encoder:
    """Encodes anything but None, a number or a string as a list that starts with a tag.

    Args:
        archive: The archive to which arrays are written.
        root_class: The class of the saved object.
    """

    def __init__(self, archive: zipfile.ZipFile, root_class: type) -> None:
        self._archive = archive
        self._root_class = root_class
        self._object_indices: dict[int, int] = {}  # by id, so that a shared object stays shared

    def encode(self, value: Any) -> Any:
        """Return the JSON tree of `value`, which `Decoder.decode` inverts."""
        cls = type(value)
        if value is None or cls in (bool, int, float, str):
            return value
        if cls is np.ndarray and value.dtype == object:
            return ["words", value.tolist()]
        if cls is np.ndarray:
            return ["array", self._write_array(value)]
        if isinstance(value, np.generic):
            return ["scalar", self._write_array(value)]
        if cls is bytearray:
            return ["bytes", self._write_array(np.frombuffer(value, np.uint8))]
        if cls in (list, tuple):
            return [cls.__name__, *map(self.encode, value)]
        if cls is deque:
            return ["deque", value.maxlen, *map(self.encode, value)]
        if isinstance(value, dict):
            return ["dict", *map(self.encode, value.items())]
        if isinstance(value, tuple):
            return ["named tuple", self._get_allowed_path(cls), *map(self.encode, value)]
        if hasattr(value, "__qualname__"):  # a class or a sampler
            return ["name", self._get_allowed_path(value)]
        if get_path(cls) == "xgboost.core.Booster":
            return ["trees", self.encode(value.save_raw())]
        if get_path(cls) == "torch.Tensor":
            return ["tensor", self._write_array(value.cpu().numpy())]
        if hasattr(value, "state_dict"):  # of a network, only the weights are stored
            return self.encode(value.state_dict())
        return self._encode_object(value)

    def _encode_object(self, instance: Any) -> list[Any]:
        if id(instance) in self._object_indices:
            return ["same", self._object_indices[id(instance)]]
        path = self._get_allowed_path(type(instance))
        self._object_indices[id(instance)] = len(self._object_indices)
        state = instance.__getstate__() or {}
        if isinstance(state, tuple):  # a class with slots gives a pair of dictionaries
            state = state[1]
        return ["object", path, self.encode(state)]

    def _get_allowed_path(self, definition: Any) -> str:
        """Raise ValueError, rather than write a file that could not be read."""
        path = get_path(definition)
        resolve_stored_path(path, self._root_class)
        return path

    def _write_array(self, array: Any) -> str:
        name = f"{len(self._archive.filelist)}.npy"
        with self._archive.open(name, "w") as entry:
            np.save(entry, array, allow_pickle=False)
        return name
