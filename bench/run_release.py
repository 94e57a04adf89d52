"""Explains the rows in the file `case` with the copy of dfest that lies beside this script."""

from time import process_time

import joblib
import numpy as np

from dfest_cli import explain

model, rows, data = joblib.load("case")
start = process_time()
results = explain(model, rows, data=data)
seconds = (process_time() - start) / len(rows)
distances = np.array([each.nearest.distance if each.nearest else np.inf for each in results])
joblib.dump((distances, seconds), "outcome")
