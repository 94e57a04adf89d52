# All of docs/leaderboard.md. Needs: pip install '.[peers]'
model:
  # The nearest flip. L2 is the default distance; MAD and Gower are Manhattan.
  # Numbers may take any digits, as in the field's papers, since several peers need slopes.
  - table: {name: adult boosting L2, data: adult, kind: boosting, trees: 300, exact_seconds: 10, explain: &L2 {places: none}}
  - table: {name: adult deep MAD, data: adult, kind: deep, explain: &MAD {distance: manhattan, scale: mad, places: none}}
  - table: {name: adult logistic L2, data: adult, kind: logistic, explain: *L2}
  - table: {name: credit boosting MAD, data: german_credit, kind: boosting, trees: 300, exact_seconds: 10, explain: *MAD}
  - table: {name: credit deep L2, data: german_credit, kind: deep, explain: *L2}
  - table: {name: Texas boosting L2, data: texas_housing, kind: boosting, trees: 300, exact_seconds: 10, explain: *L2}
  - table: {name: Texas deep Gower, data: texas_housing, kind: deep, explain: &Gower {distance: manhattan, scale: range, places: none}}
  - table: {name: Texas forest Gower, data: texas_housing, kind: forest, trees: 300, exact_seconds: 10, explain: *Gower}
  - table: {name: diamonds boosting Gower, data: diamonds, kind: boosting, trees: 300, exact_seconds: 10, explain: *Gower}
  - table: {name: diamonds deep L2, data: diamonds, kind: deep, explain: *L2}
  - table: {name: diamonds logistic Gower, data: diamonds, kind: logistic, explain: *Gower}
  - table: {name: bikes boosting L2, data: bike_sharing, kind: boosting, trees: 300, exact_seconds: 10, explain: *L2}
  - table: {name: bikes deep MAD, data: bike_sharing, kind: deep, explain: *MAD}
  - table: {name: bikes forest MAD, data: bike_sharing, kind: forest, trees: 300, exact_seconds: 10, explain: *MAD}
  - table: {name: California boosting MAD, data: california_housing, kind: boosting, trees: 300, exact_seconds: 10, explain: *MAD}
  - table: {name: California deep L2, data: california_housing, kind: deep, explain: *L2}
  - table: {name: cancer boosting L2, data: breast_cancer, kind: boosting, trees: 300, exact_seconds: 10, explain: *L2}
  - table: {name: cancer deep Gower, data: breast_cancer, kind: deep, explain: *Gower}
  - table: {name: cancer logistic L2, data: breast_cancer, kind: logistic, explain: *L2}
  - table: {name: diabetes boosting Gower, data: diabetes, kind: boosting, trees: 300, exact_seconds: 10, explain: *Gower}
  - table: {name: diabetes deep L2, data: diabetes, kind: deep, explain: *L2}
  - table: {name: diabetes forest L2, data: diabetes, kind: forest, trees: 300, exact_seconds: 10, explain: *L2}
  # The top 8 clusters.
  - paper: &uneven {unevenness: 0.3}
  - linear: *uneven
  - sphere: *uneven
  - basins: *uneven
  - rules: *uneven
  - trained: {kind: boosting, dims: 6}
dims: 32
seeds: 30
scores: [true, false]
max_queries: [150, 500, 2000]
explainers:
  dfest: {}
  surrogate: {}
  bayes-plane: {}
  deepfool: {}
  hill-climb: {}
  gradient: {}
  lime: {}
  shap: {}
  cgba: {}
  hopskipjump: {}
  growing-spheres: {}
  nice: {}
  # This is slow and far behind, so it runs at one budget.
  dice: {max_queries: 2000}
  # These have more than the oracle, and are not ranked.
  dfest-inside: {max_queries: 300}
  dfest-shared: {max_queries: 300}
  # These ask nothing.
  treecf: {max_queries: 1}
  exact: {max_queries: 1}
