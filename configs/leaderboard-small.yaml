# The leaderboard in under a minute. `make gate` checks it against results/baseline.
model:
  - paper
  - linear
  - sphere
  - basins
  - rules
  - trained: {kind: [logistic, boosting], dims: 6}
dims: 12
seeds: 3
max_queries: 3000
explainers: [dfest, dfest-paper, lime-paper, random, lime, shap, shapiq, hopskipjump, dice]
