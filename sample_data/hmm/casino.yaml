# The occasionally dishonest casino (Durbin, Eddy, Krogh and Mitchison, 1998).
nbcli: hmm/1
states: [fair, loaded]
start: {fair: 1/2, loaded: 1/2}
transitions:
  from fair:   {fair: 0.95, loaded: 0.05}
  from loaded: {fair: 0.1, loaded: rest}
emissions:
  type: categorical
  symbols: [1, 2, 3, 4, 5, 6]
  given fair: uniform
  given loaded: {1: 0.1, 2: 0.1, 3: 0.1, 4: 0.1, 5: 0.1, 6: 0.5}
