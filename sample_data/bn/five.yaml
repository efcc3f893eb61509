# Fully connected, so it can hold any joint of five variables. The numbers are arbitrary.
nbcli: bn/1
variables:
  A:
    states: [0, 1]
    p: {0: 0.7, 1: rest}
  B:
    states: [0, 1]
    parents: [A]
    table:
      - {when: {A: 0}, p: {0: 0.4, 1: rest}}
      - {when: {A: 1}, p: {0: 0.2, 1: rest}}
  C:
    states: [0, 1]
    parents: [A, B]
    table:
      - {when: {A: 0, B: 0}, p: {0: 0.8, 1: rest}}
      - {when: {A: 0, B: 1}, p: {0: 0.1, 1: rest}}
      - {when: {A: 1, B: 0}, p: {0: 0.7, 1: rest}}
      - {when: {A: 1, B: 1}, p: {0: 0.7, 1: rest}}
  D:
    states: [0, 1]
    parents: [A, B, C]
    table:
      - {when: {A: 0, B: 0, C: 0}, p: {0: 0.1, 1: rest}}
      - {when: {A: 0, B: 0, C: 1}, p: {0: 0.8, 1: rest}}
      - {when: {A: 0, B: 1, C: 0}, p: {0: 0.5, 1: rest}}
      - {when: {A: 0, B: 1, C: 1}, p: {0: 0.4, 1: rest}}
      - {when: {A: 1, B: 0, C: 0}, p: {0: 0.2, 1: rest}}
      - {when: {A: 1, B: 0, C: 1}, p: {0: 0.6, 1: rest}}
      - {when: {A: 1, B: 1, C: 0}, p: {0: 0.1, 1: rest}}
      - {when: {A: 1, B: 1, C: 1}, p: {0: 0.1, 1: rest}}
  E:
    states: [0, 1]
    parents: [A, B, C, D]
    table:
      - {when: {A: 0, B: 0, C: 0, D: 0}, p: {0: 0.1, 1: rest}}
      - {when: {A: 0, B: 0, C: 0, D: 1}, p: {0: 0.9, 1: rest}}
      - {when: {A: 0, B: 0, C: 1, D: 0}, p: {0: 0.1, 1: rest}}
      - {when: {A: 0, B: 0, C: 1, D: 1}, p: {0: 0.7, 1: rest}}
      - {when: {A: 0, B: 1, C: 0, D: 0}, p: {0: 0.4, 1: rest}}
      - {when: {A: 0, B: 1, C: 0, D: 1}, p: {0: 0.7, 1: rest}}
      - {when: {A: 0, B: 1, C: 1, D: 0}, p: {0: 0.1, 1: rest}}
      - {when: {A: 0, B: 1, C: 1, D: 1}, p: {0: 0.9, 1: rest}}
      - {when: {A: 1, B: 0, C: 0, D: 0}, p: {0: 0.4, 1: rest}}
      - {when: {A: 1, B: 0, C: 0, D: 1}, p: {0: 0.8, 1: rest}}
      - {when: {A: 1, B: 0, C: 1, D: 0}, p: {0: 0.8, 1: rest}}
      - {when: {A: 1, B: 0, C: 1, D: 1}, p: {0: 0.9, 1: rest}}
      - {when: {A: 1, B: 1, C: 0, D: 0}, p: {0: 0.4, 1: rest}}
      - {when: {A: 1, B: 1, C: 0, D: 1}, p: {0: 0.6, 1: rest}}
      - {when: {A: 1, B: 1, C: 1, D: 0}, p: {0: 0.4, 1: rest}}
      - {when: {A: 1, B: 1, C: 1, D: 1}, p: {0: 0.4, 1: rest}}
