"""The command line. A command parses its options, calls the library and prints the result.

Read `app` (the command tree), then `options` and `stderr` (what all commands share), and then one
model's folder. `prediction_view` and `evaluation_view` show the results that models have in common.
`signals` lets Ctrl-C and SIGTERM stop any command.
"""
