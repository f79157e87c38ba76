"""What analysis tells the bot, the alerts and savings. Each is sent inside the transaction that stores the result."""

from django.dispatch import Signal

# Arguments: repository, pulls. One of each pull request's comparisons was made anew.
pulls_judged = Signal()

# Arguments: finding. A run that just finished revealed it, on a branch. A backfill sends none.
finding_opened = Signal()

# Arguments: stream, branches (those whose history changed). Its findings are up to date.
stream_judged = Signal()
