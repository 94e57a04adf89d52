# The paper's Figure 4 at 64 features, with its budgets.
model: paper
dims: 64
seeds: 10
explainers:
  dfest: {}
  dfest-paper: {precursors: 100000, astar_budget: 5000}
  lime-paper: {}
  random: {}
