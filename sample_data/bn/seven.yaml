# Missing edges are independence: 21 numbers do the work of 127. They are arbitrary.
nbcli: bn/1
variables:
  x1:
    states: [0, 1]
    p: {0: 0.8, 1: rest}
  x2:
    states: [0, 1]
    p: {0: 0.5, 1: rest}
  x3:
    states: [0, 1]
    p: {0: 0.1, 1: rest}
  x4:
    states: [0, 1]
    parents: [x1, x2, x3]
    table:
      - {when: {x1: 0, x2: 0, x3: 0}, p: {0: 0.7, 1: rest}}
      - {when: {x1: 0, x2: 0, x3: 1}, p: {0: 0.9, 1: rest}}
      - {when: {x1: 0, x2: 1, x3: 0}, p: {0: 0.2, 1: rest}}
      - {when: {x1: 0, x2: 1, x3: 1}, p: {0: 0.3, 1: rest}}
      - {when: {x1: 1, x2: 0, x3: 0}, p: {0: 0.5, 1: rest}}
      - {when: {x1: 1, x2: 0, x3: 1}, p: {0: 0.2, 1: rest}}
      - {when: {x1: 1, x2: 1, x3: 0}, p: {0: 0.6, 1: rest}}
      - {when: {x1: 1, x2: 1, x3: 1}, p: {0: 0.9, 1: rest}}
  x5:
    states: [0, 1]
    parents: [x1, x3]
    table:
      - {when: {x1: 0, x3: 0}, p: {0: 0.7, 1: rest}}
      - {when: {x1: 0, x3: 1}, p: {0: 0.9, 1: rest}}
      - {when: {x1: 1, x3: 0}, p: {0: 0.4, 1: rest}}
      - {when: {x1: 1, x3: 1}, p: {0: 0.5, 1: rest}}
  x6:
    states: [0, 1]
    parents: [x4]
    table:
      - {when: {x4: 0}, p: {0: 0.5, 1: rest}}
      - {when: {x4: 1}, p: {0: 0.8, 1: rest}}
  x7:
    states: [0, 1]
    parents: [x4, x5]
    table:
      - {when: {x4: 0, x5: 0}, p: {0: 0.9, 1: rest}}
      - {when: {x4: 0, x5: 1}, p: {0: 0.7, 1: rest}}
      - {when: {x4: 1, x5: 0}, p: {0: 0.1, 1: rest}}
      - {when: {x4: 1, x5: 1}, p: {0: 0.8, 1: rest}}
