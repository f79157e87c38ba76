"""From a job's measurements to what changed and why. Plain numpy: nothing here imports Django.

`docs/method.md` explains the method. The modules, from the top down:

Ways in         branch (a branch's history), compare (a pull request), pinned (drift), windows (long histories)
In and out      history, context, events
Taking apart    timings, from readings (which seconds count), warmth (cold or warm), speed (the runner) and moves
Statistics      robust; steps, from segments (proposed cuts), ranks, ramps (creep) and placement (which run)
On a branch     item_steps, broad_steps and lost_hits give changes; recovery says when one is over
On a pull       baseline, pull_speed, pull_items, breakdown
Why, in words   causes, surroundings (versions and runners), narration, attribution

The other findings have a detector each, with `on_branch`, `on_pull` and `find_end`. They share `stretches`.

cache_misses    cache_facts, cache_runs; why it missed: cache_reasons, cache_trail, cache_keys, cache_entries
shards          shard_runs, shard_plan
bottlenecks     builds, timelines; splits judges the cure
graph_breaks    break_events
failures        failure_events
"""
