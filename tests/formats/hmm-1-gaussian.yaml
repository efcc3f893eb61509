nbcli: hmm/1
states: [low, high]
columns: [x, y]
start: stationary
transitions:
  from low: {low: 0.9, high: 0.1}
  from high: {low: 0.3, high: 0.7}
emissions:
  type: gaussian
  given low: {mean: [0, 1], sd: [1, 2]}
  given high: {mean: [5, 6], sd: [3, 4]}
