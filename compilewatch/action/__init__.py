"""What action.yml runs: compilewatch inside a workflow, with its history kept as an artifact."""
