"""The paper's second experiment, on scikit-learn's copy of the Wisconsin breast cancer data."""

from pandas import DataFrame
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

cancer = load_breast_cancer(as_frame=True)
data: DataFrame = cancer.data
model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
model.fit(data, cancer.target_names[cancer.target])
