# The paper's Figure 4, as `dfest sweep` runs it. dfest-paper takes the paper's budgets at each d.
model: paper
dims: 2..128
seeds: 10
explainers:
  dfest: {}
  dfest-paper: {}
  lime-paper: {}
  random: {}
