# Every form that bn/1 allows. Never change this file: later releases must read it as it is.
nbcli: bn/1
variables:
  season:
    states: [no, 010, 1.10, "a, b"]
    p: {no: .5, 010: 1/4, 1.10: 1e-1, "a, b": rest}
  天气:
    states: [晴, ">=7.5"]
    p: uniform
  mood:
    states: [up, down, flat]
    parents: [season, 天气]
    table:
      - {when: {season: [no, 010], 天气: 晴}, p: {up: 1}}
      - when: {season: 1.10}
        p: {flat: 0.2, down: 0.3, up: 0.5}
      - {when: otherwise, p: {up: 0.333333, down: 0.333333, flat: 0.333333}}
