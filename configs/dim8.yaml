# The paper's Figure 4 at 8 features, with its budgets.
model: paper
dims: 8
seeds: 10
explainers:
  dfest: {}
  dfest-paper: {precursors: 10000, astar_budget: 1000}
  lime-paper: {}
  random: {}
