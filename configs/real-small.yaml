# The leaderboard's tables in under a minute. `make gate` checks it against results/baseline.
model:
  - table: {name: credit, data: german_credit, kind: [logistic, boosting], trees: 20, explain: &L2 {places: none}}
  - table: {name: cancer forest, data: breast_cancer, kind: forest, trees: 20, explain: *L2}
  - table: {name: Texas boosting MAD, data: texas_housing, kind: boosting, trees: 300, explain: {distance: manhattan, scale: mad, places: none}}
  - table: {name: diabetes logistic Gower, data: diabetes, explain: {distance: manhattan, scale: range, places: none}}
seeds: 3
scores: [true, false]
max_queries: 1000
# surrogate and bayes-plane are left out, as their answers differ between kinds of processor.
explainers: [dfest, deepfool, hill-climb, gradient, lime, cgba, growing-spheres, nice, dice, treecf, exact]
