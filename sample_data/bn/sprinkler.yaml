# Wet grass has two causes, and seeing one explains the other away:
#   nbcli bn query sprinkler.yaml rain --given grass=wet --given sprinkler=on
nbcli: bn/1
variables:
  cloudy:
    states: [yes, no]
    p: uniform
  sprinkler:
    states: [on, off]
    parents: [cloudy]
    table:
      - {when: {cloudy: yes}, p: {on: 0.1, off: 0.9}}
      - {when: {cloudy: no},  p: {on: 0.5, off: 0.5}}
  rain:
    states: [yes, no]
    parents: [cloudy]
    table:
      - {when: {cloudy: yes}, p: {yes: 0.8, no: 0.2}}
      - {when: {cloudy: no},  p: {yes: 0.2, no: 0.8}}
  grass:
    states: [wet, dry]
    parents: [sprinkler, rain]
    table:
      - {when: {sprinkler: on,  rain: yes}, p: {wet: 0.99, dry: 0.01}}
      - {when: {sprinkler: off, rain: no},  p: {wet: 0,    dry: 1}}
      - {when: otherwise,                   p: {wet: 0.9,  dry: 0.1}}
