"""Getting data in: readers, GitHub, the store and the queue of pending work."""
