"""Run a model's ONNX graph on a frame, with the inputs that the manual describes."""

import datetime

import numpy as np
import pandas as pd
import pytest


def run(model, X, missing_text=""):
    onnx = pytest.importorskip("onnx")
    onnxruntime = pytest.importorskip("onnxruntime")
    graph = model.to_onnx(missing_text=missing_text)
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    feed = {}
    for wanted in session.get_inputs():
        cells = X[wanted.name].astype(object)
        if wanted.type == "tensor(string)":
            texts = [missing_text if pd.isna(cell) else str(cell) for cell in cells]
            feed[wanted.name] = np.array(texts, dtype=object)
        else:
            feed[wanted.name] = np.array(list(map(_as_double, cells)))
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def _as_double(cell):
    if pd.isna(cell):
        return np.nan
    if isinstance(cell, datetime.time):
        cell = pd.Timedelta(str(cell))
    elif isinstance(cell, datetime.date):
        cell = pd.Timestamp(cell)
        cell -= pd.Timestamp(0, tz=cell.tz)
    if isinstance(cell, datetime.timedelta):
        return cell / datetime.timedelta(microseconds=1)
    return float(cell)
