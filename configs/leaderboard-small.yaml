# The leaderboard's clusters in under a minute. `make gate` checks it against results/baseline.
model:
  - paper: &uneven {unevenness: 0.3}
  - linear: *uneven
  - sphere: *uneven
  - basins: *uneven
  - rules: *uneven
  - trained: {kind: [logistic, boosting], dims: 6}
dims: 12
seeds: 3
max_queries: 3000
explainers: [dfest, dfest-paper, lime-paper, random, lime, shap, shapiq, hopskipjump, dice, bayes-plane]
