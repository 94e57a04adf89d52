# The nearest flip under small models, in a few minutes. Needs: pip install '.[peers]'
model:
  - table: {data: german_credit, kind: &kinds [logistic, mlp, forest, boosting]}
  - table: {data: adult, kind: *kinds}
  - table: {data: bike_sharing, kind: *kinds}
  - table: {data: breast_cancer, kind: *kinds}
seeds: 6
scores: [true, rounded, false]
max_queries: [150, 500, 2500]
explainers:
  dfest: {}
  hill-climb: {}
  gradient: {}
  lime: {}
  shap: {}
  cgba: {}
  hopskipjump: {}
  growing-spheres: {}
  nice: {}
  dice: {max_queries: 2500}
  exact: {}
