"""Validate a serialized XGBoost model before XGBoost reads it.

XGBoost trusts the indices in a model, and crashes the process on a wrong one. Its format is
Universal Binary JSON (ubjson.org), of which this module parses the subset that XGBoost writes.
"""

from importlib import import_module
from typing import Any

import numpy as np

from cpslib.serialization.validation import require, require_indices

MAX_OUTPUTS = 10_000
_NUMBER_TYPES = {
    marker.encode(): np.dtype(code)
    for marker, code in zip("iUIlLdD", ["i1", "u1", ">i2", ">i4", ">i8", ">f4", ">f8"], strict=True)
}
_NODE_ARRAYS = (
    "base_weights",
    "default_left",
    "left_children",
    "loss_changes",
    "parents",
    "right_children",
    "split_conditions",
    "split_indices",
    "split_type",
    "sum_hessian",
)
_CATEGORY_ARRAYS = ("categories", "categories_nodes", "categories_segments", "categories_sizes")
_LEAF = -1


def load_booster(content: bytes) -> Any:
    """Return the `xgboost.Booster` whose `save_raw` gave `content`.

    Raises:
        DamagedFileError: If a tree names a node, a feature or a class that does not exist.
    """
    _validate_learner(_UbjsonParser(content).read_value()["learner"])
    return import_module("xgboost").Booster(model_file=bytearray(content))


def _validate_learner(learner: dict[str, Any]) -> None:
    parameters = learner["learner_model_param"]
    output_count = max(int(parameters["num_class"]), int(parameters["num_target"]))
    require(0 < output_count <= MAX_OUTPUTS, f"A booster has {output_count} outputs.")
    require(learner["gradient_booster"]["name"] == "gbtree", "A booster is not made of trees.")
    model = learner["gradient_booster"]["model"]
    trees = model["trees"]
    offsets = np.asarray(model["iteration_indptr"])
    counts = {int(model["gbtree_model_param"]["num_trees"]), len(model["tree_info"]), offsets[-1]}
    require(
        counts == {len(trees)} and offsets[0] == 0 and np.all(np.diff(offsets) >= 0),
        f"A booster has {len(trees)} trees, and lists another number.",
    )
    require(not any(map(len, model.get("cats", {}).values())), "A booster has categories.")
    require_indices("A tree's class", np.array(model["tree_info"], int), output_count)
    for index, tree in enumerate(trees):
        require(tree["id"] == index, f"Tree {index} has the id {tree['id']}.")
        _validate_tree(tree, int(parameters["num_feature"]))


def _validate_tree(tree: dict[str, Any], feature_count: int) -> None:
    parameters = tree["tree_param"]
    node_count = int(parameters["num_nodes"])
    require(
        node_count > 0 and all(len(tree[name]) == node_count for name in _NODE_ARRAYS),
        f"A tree has {node_count} nodes, and arrays of another length.",
    )
    require(
        parameters["size_leaf_vector"] == "1"
        and int(parameters["num_feature"]) == feature_count
        and not tree["split_type"].any()
        and not any(len(tree[name]) for name in _CATEGORY_ARRAYS),
        "A tree has vector leaves, categories or features of its own.",
    )
    require_indices("A tree's feature", tree["split_indices"], feature_count)
    # XGBoost numbers the nodes so that siblings are adjacent and follow their parent.
    left = tree["left_children"]
    right = tree["right_children"]
    parents = np.flatnonzero(left != _LEAF)
    children = np.concatenate([left[parents], right[parents]])
    require(
        np.array_equal(np.sort(children), np.arange(1, node_count))
        and np.array_equal(right, np.where(left == _LEAF, _LEAF, left + 1))
        and np.array_equal(tree["parents"][children], np.tile(parents, 2))
        and np.all(left[parents] > parents),
        "A tree's nodes do not form a tree.",
    )


class _UbjsonParser:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._position = 0

    def read_value(self) -> Any:
        marker = self._read_bytes(1)
        if marker == b"{":
            members = {}
            while not self._skip(b"}"):
                name = self._read_string()
                require(name not in members, f"A booster has two values for {name!r}.")
                members[name] = self.read_value()
            return members
        if marker == b"[":
            return self._read_array()
        if marker == b"S":
            return self._read_string()
        return self._read_numbers(_NUMBER_TYPES[marker], 1).item()

    def _read_array(self) -> Any:
        dtype = _NUMBER_TYPES[self._read_bytes(1)] if self._skip(b"$") else None
        require(self._skip(b"#"), "A booster has an array without a length.")
        length = self._read_length()
        if dtype is None:
            return [self.read_value() for _ in range(length)]
        return self._read_numbers(dtype, length)

    def _read_string(self) -> str:
        return self._read_bytes(self._read_length()).decode()

    def _read_length(self) -> int:
        require(self._skip(b"L"), "A booster has a length that is not a 64-bit integer.")
        return int.from_bytes(self._read_bytes(8))

    def _read_numbers(self, dtype: np.dtype, count: int) -> np.ndarray:
        return np.frombuffer(self._read_bytes(count * dtype.itemsize), dtype)

    def _read_bytes(self, count: int) -> bytes:
        start = self._position
        self._position += count
        require(self._position <= len(self._content), "A booster is truncated.")
        return self._content[start : self._position]

    def _skip(self, marker: bytes) -> bool:
        is_next = self._content.startswith(marker, self._position)
        self._position += is_next
        return is_next
