# The paper's Figure 5: loss against the A* budget.
model: paper
dims: 32
seeds: 20
explainers:
  dfest: {precursors: 10000, astar_budget: "50..1500:50"}
  dfest-paper: {precursors: 10000, astar_budget: "50..1500:50"}
