# The paper's Figure 4 at 128 features, with its budgets.
model: paper
dims: 128
seeds: 10
explainers:
  dfest: {}
  dfest-paper: {precursors: 300000, astar_budget: 5000}
  lime-paper: {}
  random: {}
