# Figure 4's methods in a few seconds. `make gate` checks it against results/baseline/quick.
model: paper
dims: [4, 16]
seeds: 5
explainers:
  dfest: {}
  dfest-paper: {precursors: 1000, astar_budget: 200}
  lime-paper: {}
  random: {}
