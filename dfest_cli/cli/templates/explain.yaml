# A job for `dfest explain`. Paths start from this file's folder.

model: model.joblib        # or ONNX, MLflow, a URL or file.py:function; joblib, MLflow and .py run code
data: table.csv            # or Excel or Parquet; it also gives each feature's scale and range
rows: 0-19                 # positions in the data, from 0; leave out for all

# id_column: id
# target_column: outcome   # needed only if the model does not know its features' names
# target_class: approved   # count only flips to this class
# threshold: 0.7           # your own cut-off ...
# positive_class: approved # ... on this class's probability
# target_min: 250000       # for a regressor: the value to reach; also target_max
# categories: fixed        # hold text, yes/no and dummy columns
# distance: manhattan      # add up the moves; by default Euclidean
# scale: mad               # or range; by default six standard deviations
# bounds: none             # let values leave the data's range

# decision: declined       # only rows that the model decides so; also where and sample
# by: [region]             # the fragile share by segment ...
# cross: [sex, region]     # ... or by each pair of values
# bands: {age: [25, 40, 60]}

# options: 3               # so many distinct ways to flip, with ranges
# plausible: true          # search only rows that are usual in the data
# vary: [income, amount]   # all else is fixed
# derived:
#   ltv: amount / price    # it follows, and costs nothing
# constraints:
#   postcode: fixed
#   age: {direction: up, whole: true}
#   income: {min: 0, max: 200000, scale: 50000}
#   amount: {step: 500, max_change: 20%}
#   housing: {values: [rent, own], cost: 0.5}
#   degree: {order: [school, college, doctorate], direction: up}
# require:
#   - amount <= 5 * income
