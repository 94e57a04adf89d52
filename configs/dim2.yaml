# The paper's Figure 4 at 2 features, with its budgets.
model: paper
dims: 2
seeds: 10
explainers:
  dfest: {}
  dfest-paper: {precursors: 1000, astar_budget: 1000}
  lime-paper: {}
  random: {}
