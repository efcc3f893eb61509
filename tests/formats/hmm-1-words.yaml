nbcli: hmm/1
states: [NOUN, VERB]
start: uniform
transitions: {from NOUN: uniform, from VERB: uniform}
emissions:
  type: words
  given NOUN: {dogs: 3, cats: 2}
  given VERB: {barked: 2, purred: 3}
