import json

import pandas as pd
import pytest
from skgrove import DL85Regressor


def test_every_export_names_the_targets():
    y = pd.DataFrame({"cost": [1.0, 2.0], "delay": [30.0, 40.0]})
    model = DL85Regressor().fit([[0], [1]], y)
    assert model.to_text().startswith("x0 <= 0.5: cost = 1, delay = 30 (1 row = 50%)")
    assert "cost = 2, delay = 40" in model.to_dot()
    assert model.to_rules()[1]["prediction_delay"] == 40
    assert list(model.to_sql(dialect="sqlite")) == ["cost", "delay"]
    assert model.to_sklearn().output_names_.tolist() == ["cost", "delay"]
    report = model.leaf_report([[0], [1]], y[["delay", "cost"]])
    assert report["observed_delay"].tolist() == [30, 40]
    pytest.importorskip("onnx")
    (entry,) = model.to_onnx().metadata_props
    assert (entry.key, json.loads(entry.value)) == ("output_names", ["cost", "delay"])
