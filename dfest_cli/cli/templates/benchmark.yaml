# A benchmark for `dfest run`. `dfest list` shows every model, explainer and option.

model: paper         # or a list: [paper, linear, {rules: {max_size: 3}}]
dims: 4..16          # a number, a list, a..b (doubling) or a..b:step
seeds: 5             # how many; a list or range names the seeds themselves
top_k: 8             # clusters to find
# max_queries: 2000  # one budget for every explainer; a range gives curves
# scores: false      # show every explainer labels only

explainers:
  dfest: {}
  dfest-paper: {precursors: 1000, astar_budget: 500}  # any number may be a list or range
  lime: {}
  random: {}
  # mine: {use: ./mine.py:explain}  # your own; the config runs that code
