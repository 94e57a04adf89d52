# The paper's Figure 4 at 16 features, with its budgets.
model: paper
dims: 16
seeds: 10
explainers:
  dfest: {}
  dfest-paper: {precursors: 100, astar_budget: 1000}
  lime-paper: {}
  random: {}
