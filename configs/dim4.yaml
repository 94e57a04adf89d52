# The paper's Figure 4 at 4 features, with its budgets.
model: paper
dims: 4
seeds: 10
explainers:
  dfest: {}
  dfest-paper: {precursors: 1000, astar_budget: 100}
  lime-paper: {}
  random: {}
