"""The YAML specs of hidden Markov models and Bayesian networks."""
