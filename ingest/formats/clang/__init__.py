"""Inside clang's time traces: from events, to one unit's costs, to a build's.

A header's time includes what it includes, and a guarded header is charged to its first includer. A system's header is
not taken apart. An instantiation within another counts toward the outer one alone. A damaged trace gives at most its
unit's whole time.
"""
