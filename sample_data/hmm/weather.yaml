# A Markov chain: with no emissions, the states themselves are seen. The figures are invented.
nbcli: hmm/1
states: [sunny, cloudy, rainy]
start: uniform
transitions:
  from sunny:  {sunny: 0.7, cloudy: 0.2, rainy: 0.1}
  from cloudy: {sunny: 0.3, cloudy: 0.4, rainy: 0.3}
  from rainy:  {sunny: 0.2, cloudy: 0.3, rainy: rest}
