"""Inside clang's time traces: from events, to one unit's costs, to a build's."""
