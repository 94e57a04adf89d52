# The paper's Figure 4 at 32 features, with its budgets.
model: paper
dims: 32
seeds: 10
explainers:
  dfest: {}
  dfest-paper: {precursors: 100000, astar_budget: 1000}
  lime-paper: {}
  random: {}
