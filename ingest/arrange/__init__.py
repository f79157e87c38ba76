"""From stored jobs to streams, with shards joined, renames followed and runs in order.

Job names are stored as CI gave them, so streams can always be derived again. A name that holds its run's commit or
number counts as one name, such as `build <sha>`. Shards differ in a counting number and run different items, whereas
a version matrix runs the same items.
"""
