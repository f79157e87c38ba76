"""Makes each kind of read that sync needs, and says what came of it. It stores nothing, here or on GitHub."""
