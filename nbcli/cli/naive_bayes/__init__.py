"""The classifier's commands.

`options` has what they share. `train`, `predict`, `explain` and `evaluate` have the commands, and
`views` and `explanation_view` turn their results into reports.
"""
