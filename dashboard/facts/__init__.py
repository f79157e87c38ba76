"""What pages, savings, reports and pins all read, each by one rule: a job's length, a commit's wait, a weekly cost."""
