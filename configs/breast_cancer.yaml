# The paper's Figures 7 and 8: dfest explain configs/breast_cancer.yaml
model: breast_cancer.py:model
data: breast_cancer.py:data
rows: 19
top_k: 50
