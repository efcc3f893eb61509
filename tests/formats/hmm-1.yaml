nbcli: hmm/1
states: [yes, "no, never"]
start: {yes: 1/4, "no, never": rest}
transitions:
  from yes: {yes: .5, "no, never": 3e-1}
  "from no, never": uniform
end: {yes: 0.2}
after:
  yes:
    transitions:
      from yes: {yes: 0.1}
    end: {yes: 0.9}
emissions:
  type: categorical
  symbols: [010, 晴]
  unknown: missing
  given yes: {010: 1}
  "given no, never": uniform
