# Every family and explainer at equal budgets. Needs: pip install '.[peers]'
model:
  - paper
  - linear
  - sphere
  - basins
  - rules
  - trained: {kind: [logistic, mlp, forest, boosting], dims: 9}
dims: 32
seeds: 20
max_queries: 500..16000
explainers:
  dfest: {}
  dfest-paper: {}
  lime-paper: {}
  random: {}
  # The peers may spend the whole budget, and they see scores where they can use them.
  lime: {samples: 16000}
  shap: {samples: 16000}
  shapiq: {samples: 16000}
  hopskipjump: {}
  hopskipjump-flips: {use: hopskipjump, answer: flips}
  dice: {samples: 2000}
