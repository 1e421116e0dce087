"""Rebuild an object from the JSON tree and the arrays that `encoder` wrote, and validate it."""

import math
import warnings
import zipfile
from collections import deque
from importlib import import_module
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from cpslib.serialization.allowlist import resolve_stored_path
from cpslib.serialization.boosters import load_booster
from cpslib.serialization.migrations import get_path, migrate_state
from cpslib.serialization.validation import require, validate_instance


class Decoder:
    """The inverse of `Encoder`. It migrates objects of earlier releases.

    Args:
        archive: The archive from which arrays are read.
        root_class: The class of the saved object.
    """

    def __init__(self, archive: zipfile.ZipFile, root_class: type) -> None:
        self._archive = archive
        self._root_class = root_class
        self._objects: list[Any] = []
        # Each entry is read once, so the memory in use is bounded by the unpacked size.
        self._unread_entries = {entry.filename: entry for entry in archive.filelist}

    def decode(self, tree: Any) -> Any:
        """Return the value that `tree` encodes."""
        match tree:
            case None | bool() | int() | float() | str():
                return tree
            case ["words", strings]:
                return np.array(strings, dtype=object)
            case ["array", name]:
                return self._read_array(name)
            case ["scalar", name]:
                return self._read_array(name)[()]
            case ["bytes", name]:
                return bytearray(self._read_array(name).tobytes())
            case ["list", *items]:
                return list(map(self.decode, items))
            case ["tuple", *items]:
                return tuple(map(self.decode, items))
            case ["deque", max_length, *items]:
                return deque(map(self.decode, items), max_length)
            case ["dict", *pairs]:
                return dict(map(self.decode, pairs))
            case ["named tuple", path, *items]:
                return self._decode_named_tuple(resolve_stored_path(path, self._root_class), items)
            case ["name", path]:
                return resolve_stored_path(path, self._root_class)
            case ["trees", ["bytes", name]]:
                return load_booster(self._read_array(name).tobytes())
            case ["tensor", name]:
                return import_module("torch").from_numpy(self._read_array(name))
            case ["same", index]:
                return self._objects[index]
            case ["object", path, state]:
                return self._decode_object(resolve_stored_path(path, self._root_class), state)
        raise ValueError(f"Unknown tag in {tree!r:.60}.")

    def _decode_named_tuple(self, cls: type, item_trees: list[Any]) -> Any:
        require(issubclass(cls, tuple), f"{cls.__name__} is not a named tuple.")
        instance = cls(*map(self.decode, item_trees))
        validate_instance(instance)
        return instance

    def _decode_object(self, cls: type, state_tree: Any) -> Any:
        instance: Any = object.__new__(cls)
        self._objects.append(instance)
        state = migrate_state(cls, self.decode(state_tree))
        if hasattr(cls, "__setstate__"):
            # scikit-learn warns of its own version, on which a saved model does not depend.
            with warnings.catch_warnings(action="ignore"):
                instance.__setstate__(state)
        else:
            for name, value in state.items():
                object.__setattr__(instance, name, value)
        if get_path(cls) == "cpslib.faults.training.NetworkModel":
            _rebuild_network(instance)
        validate_instance(instance)
        return instance

    def _read_array(self, name: str) -> np.ndarray:
        entry = self._unread_entries.pop(name)
        with self._archive.open(entry) as stream:
            require(npy_format.read_magic(stream) == (1, 0), f"{name} has an unknown header.")
            shape, _, dtype = npy_format.read_array_header_1_0(stream)
            # NumPy allocates what the header declares before it reads any data.
            byte_count = math.prod(shape) * max(dtype.itemsize, 1)
            require(byte_count <= entry.file_size, f"{name} is too short for the shape {shape}.")
            stream.seek(0)
            return npy_format.read_array(stream, allow_pickle=False)


def _rebuild_network(model: Any) -> None:
    """Replace the stored weights in `model.network` by a network that has them."""
    torch = import_module("torch")
    weights = model.network
    arguments = len(model.scaler.mean), len(model.unseen), model.settings
    with torch.device("meta"):  # the settings could describe layers of any size
        expected = model.kind(*arguments).state_dict()
    for name, tensor in expected.items():
        require(
            name in weights and weights[name].shape == tensor.shape,
            f"The network's settings need weights {name!r} of shape {tuple(tensor.shape)}.",
        )
    model.network = model.kind(*arguments)
    model.network.load_state_dict(weights)
