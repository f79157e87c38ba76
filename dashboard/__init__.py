"""Making sense of the data: analysis, findings, baselines, the bot, pages and the API."""
