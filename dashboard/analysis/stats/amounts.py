"""How many runs or items make evidence. Every detector means the same by each."""

NEAR_RUNS = 2  # changes this close may be one
FEW_RUNS = 5  # their median is what is usual now, and fewer are too little history to judge by
SIDE_RUNS = 10  # these make a level on one side of a change, or a record to rely on
FAR_RUNS = 20  # how far to look for what only some runs show

SEVERAL_ITEMS = 3  # fewer that agree may be chance
LARGEST_ITEMS = 200  # these stand for an event's other items
NEARLY_ALL = 0.85
COMPLETE_SHARE = 0.98  # a job with less of its usual count of items was cut short
LISTED_SHARE = 0.8  # a build with this much of the longest list of units lists them all, cached or not
MOST_KEPT = 20  # rows of evidence, for a page
