# Your own explainer beside the built-in ones. Running this config runs my_explainer.py.
model: [linear, rules]
dims: 8
seeds: 10
explainers:
  mine: {use: ./my_explainer.py:explain, rays: [100, 1000]}
  dfest: {}
  lime: {}
