"""From a job's measurements to what changed and why. Plain numpy: nothing here imports Django.

`docs/method.md` explains the method. The ways in are `branch` (a branch's history), `compare` (a pull request),
`pinned` (drift) and `windows` (long histories). Each folder uses only those before it:

stats → model → timings → explain → detectors → pull
"""
