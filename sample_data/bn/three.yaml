# The chain rule for three variables. The numbers are arbitrary.
nbcli: bn/1
variables:
  a:
    states: [0, 1]
    p: {0: 0.3, 1: rest}
  b:
    states: [0, 1]
    parents: [a]
    table:
      - {when: {a: 0}, p: {0: 0.2, 1: rest}}
      - {when: {a: 1}, p: {0: 0.5, 1: rest}}
  c:
    states: [0, 1]
    parents: [a, b]
    table:
      - {when: {a: 0, b: 0}, p: {0: 0.2, 1: rest}}
      - {when: {a: 0, b: 1}, p: {0: 0.8, 1: rest}}
      - {when: {a: 1, b: 0}, p: {0: 0.8, 1: rest}}
      - {when: {a: 1, b: 1}, p: {0: 0.8, 1: rest}}
