# A graph with no tables yet. The states and the numbers come from the rows:
#   nbcli bn fit garden.csv --from garden-graph.yaml -o garden.yaml
nbcli: bn/1
variables:
  cloudy:
  sprinkler: {parents: [cloudy]}
  rain: {parents: [cloudy]}
  grass: {parents: [sprinkler, rain]}
