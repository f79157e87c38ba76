"""How a job ended."""

# An upload may not say how its job ended.
ENDED_WELL = ("success", "neutral", "skipped", "")
STOPPED = ("cancelled", "timed_out")  # GitHub reports a job that hits its time limit as either


def ended_well(conclusion: str | None) -> bool:
    """Any other job may have stopped early, so its times say nothing of how long the work takes."""
    return (conclusion or "") in ENDED_WELL
