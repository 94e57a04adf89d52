"""An ONNX graph, run by onnxruntime."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.errors import UserError, require_extra
from dfest_cli.models.packaged import TEXT, Loaded, Packaged, Signature

_NUMPY_NAMES = {"float": "float32", "string": "object"}
_ONLY_FATAL_ERRORS = 4  # Any other is raised, and need not be printed too.


def recognises(start: bytes) -> bool:
    return start.startswith(b"\x08")  # The format's version comes first, as protobuf's field 1.


def load(path: Path) -> Loaded:
    for module in ("onnx", "onnxruntime"):
        require_extra(module, "onnx", "An ONNX model")
    import onnx
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ONLY_FATAL_ERRORS
    # Between calls, waiting threads would take the cores from the search.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    graph = onnx.load(str(path), load_external_data=False).graph

    outputs = session.get_outputs()
    scores = [each for each in outputs if _holds_scores(each)]
    labels = [each for each in outputs if not _holds_scores(each)]
    makers = {name: node.op_type for node in graph.node for name in node.output}
    model: Graph
    if labels and scores:
        model = ScoredGraph(session, labels[0], scores[0].name, _classes_in(graph))
    elif makers.get(outputs[0].name) in ("Softmax", "LogSoftmax"):
        model = SoftmaxGraph(session, outputs[0])
    else:
        model = Graph(session, (labels or scores)[0])
    return Loaded(model, model.signature)


class Graph(Packaged):
    """It gives one output. Its inputs take the columns in turn, each as many as it is wide."""

    name = "an ONNX graph"

    def __init__(self, session: Any, output: Any) -> None:
        self._session = session
        self._output = output.name
        self._inputs = session.get_inputs()
        self._widths = [_width(each) for each in self._inputs]
        for each, width in zip(self._inputs, self._widths, strict=True):
            if len(each.shape) > 2 or (width is None and len(self._inputs) > 1):
                raise UserError(
                    f"its input '{each.name}' has the shape {each.shape}, and so is no fixed set "
                    "of a table's columns. Give a function that calls the graph."
                )

    @property
    def signature(self) -> Signature | None:
        """An input for each column gives the columns names."""
        if None in self._widths:
            return None
        dtypes = []
        for each, width in zip(self._inputs, self._widths, strict=True):
            dtypes += [_dtype(each)] * (width or 0)
        is_named = len(dtypes) == len(self._inputs) > 1
        return Signature(dtypes, [each.name for each in self._inputs] if is_named else None)

    def predict(self, rows: pd.DataFrame) -> Any:
        return self._run(self._output, rows)

    def _run(self, output: str, rows: pd.DataFrame) -> Any:
        size = next(iter(self._inputs[0].shape), None)
        if not isinstance(size, int) or size < 1:
            return self._session.run([output], self._feeds(rows))[0]
        # It was exported for a fixed number of rows, so the last one is repeated to fill a call.
        feeds = self._feeds(rows)
        answers = []
        for start in range(0, len(rows), size):
            chosen = np.minimum(np.arange(start, start + size), len(rows) - 1)
            part = {name: cells[chosen] for name, cells in feeds.items()}
            answers += list(self._session.run([output], part)[0])
        return (
            answers[: len(rows)] if isinstance(answers[0], dict) else np.array(answers[: len(rows)])
        )

    def _feeds(self, rows: pd.DataFrame) -> dict[str, Any]:
        feeds = {}
        start = 0
        for each, width in zip(self._inputs, self._widths, strict=True):
            cells = _tensor(rows.iloc[:, start : width and start + width], _dtype(each))
            feeds[each.name] = cells[:, 0] if len(each.shape) == 1 else cells
            start += width or 0
        return feeds


class ScoredGraph(Graph):
    """It gives labels, and a score for each class."""

    def __init__(self, session: Any, labels: Any, scores: str, classes: list[Any] | None) -> None:
        super().__init__(session, labels)
        self._scores = scores
        self.classes_ = classes
        self.n_outputs_ = _width(labels) or 1

    def predict_proba(self, rows: pd.DataFrame) -> Any:
        scores = self._run(self._scores, rows)
        if not isinstance(scores[0], dict):
            return scores
        classes = self.classes_ or sorted(scores[0])
        return [[by_class[each] for each in classes] for by_class in scores]


class SoftmaxGraph(Graph):
    """A network, whose label is the number of its largest output."""

    def __init__(self, session: Any, output: Any) -> None:
        super().__init__(session, output)
        self.classes_ = list(range(_width(output) or 0))

    def predict(self, rows: pd.DataFrame) -> Any:
        return self.predict_proba(rows).argmax(axis=1)

    def predict_proba(self, rows: pd.DataFrame) -> Any:
        return self._run(self._output, rows)


def _holds_scores(output: Any) -> bool:
    return any(kind in output.type for kind in ("float", "double"))


def _width(tensor: Any) -> int | None:
    """How many cells it has for a row, if the graph says."""
    if len(tensor.shape) == 1:
        return 1
    width = tensor.shape[-1] if tensor.shape else None
    return width if isinstance(width, int) else None


def _dtype(tensor: Any) -> np.dtype[Any]:
    name = tensor.type.removeprefix("tensor(").removesuffix(")")
    return np.dtype(_NUMPY_NAMES.get(name, name))


def _tensor(columns: pd.DataFrame, dtype: np.dtype[Any]) -> Any:
    if dtype == TEXT:  # ONNX has no gap in text, and its converters take empty text for one.
        cells = columns.to_numpy(object)
        return np.where(pd.isna(cells), "", cells.astype(str)).astype(object)
    for name, column in columns.select_dtypes("float").items():
        if dtype.kind != "f" and (column % 1 != 0).any():
            raise UserError(f"the graph takes whole numbers, with no gaps, for '{name}'")
    return columns.to_numpy(dtype)


def _classes_in(graph: Any) -> list[Any] | None:
    """The last node that lists classes, or looks them up, is the one that gives the label."""
    from onnx import helper, numpy_helper

    constants = {each.name: each for each in graph.initializer}
    for node in reversed(graph.node):
        listed = [each for each in node.attribute if each.name.startswith("classlabels_")]
        if listed:
            classes = helper.get_attribute_value(listed[0])
        elif node.op_type == "ArrayFeatureExtractor" and node.input[0] in constants:
            classes = numpy_helper.to_array(constants[node.input[0]]).ravel().tolist()
        else:
            continue
        return [each.decode() if isinstance(each, bytes) else each for each in classes]
    return None
