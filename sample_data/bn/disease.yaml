# A rare disease and a good test. A positive result still leaves the disease unlikely:
#   nbcli bn query disease.yaml --given test=positive
nbcli: bn/1
variables:
  disease:
    states: [yes, no]
    p: {yes: 0.01, no: rest}
  test:
    states: [positive, negative]
    parents: [disease]
    table:
      - {when: {disease: yes}, p: {positive: 0.95, negative: 0.05}}
      - {when: {disease: no},  p: {positive: 0.05, negative: 0.95}}
