nbcli: hmm/1
states: [off, on]
start: uniform
transitions: {from off: uniform, from on: uniform}
emissions:
  type: poisson
  given off: {rate: 0}
  given on: {rate: 2}
