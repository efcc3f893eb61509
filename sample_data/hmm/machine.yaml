# A machine's power draw in watts, read once a minute. The figures are invented.
nbcli: hmm/1
states: [idle, busy]
start: {idle: 2/3, busy: 1/3}
transitions:
  from idle: {idle: 0.95, busy: rest}
  from busy: {busy: 0.9, idle: rest}
emissions:
  type: gaussian
  given idle: {mean: 40, sd: 5}
  given busy: {mean: 65, sd: 12}
