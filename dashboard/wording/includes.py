"""What includes cost, in the same words on pages, in savings and in the terminal."""

from dashboard.analysis.includes.costs import HeaderCost, IncludeCosts, IncludeLine
from dashboard.wording.text import Words, say, sentences

CUT_ADVICE = (
    "A cut may need a forward declaration, or the include moved to the files that use it. A line that the file really"
    " needs cannot be cut. Run `compilewatch preview` to measure the change."
)
PRECOMPILE_ADVICE = (
    "Put them in a precompiled header, so that they are parsed once. Every unit must still load it, and each target"
    " with other flags needs its own, so the real gain is smaller."
)
NEEDS_A_RECORD = (
    "Put `compilewatch record --` in front of the build command. It records which file includes which, with GCC or"
    " clang. From that come what cutting each #include would save, what each header's edits rebuild, and which headers"
    " to precompile."
)


def basis(costs: IncludeCosts) -> str:
    """Where the seconds come from."""
    if not costs.compiled_units:
        return "No unit was seen to compile, so there are sizes but no times. Record a build without its cache."
    return sentences(
        say("A full build of {units:n unit} takes {seconds:time} of CPU time.", vars(costs)),
        say("A header's time comes from clang's traces of {traced_units:n unit}.", vars(costs))
        if costs.traced_units
        else "A header's time is a rough estimate from its size, at the rate that these compiles show.",
        say("The time of {left:n unit} that no run compiled is estimated too.", {"left": left})
        if (left := costs.units - costs.compiled_units)
        else "",
    )


def cut(line: IncludeLine) -> Words:
    facts = line._asdict()
    return Words(
        say("Without line {line} of {file:name}, {units:n unit} would read {bytes:size} less in all.", facts)
        + " That counts only what no other include brings in.",
        CUT_ADVICE,
        say("Cut the include of {header:name} at {file:name}:{line}", facts),
    )


def edited(header: HeaderCost, commits: int, way: IncludeLine | None) -> Words:
    """`way` is the line on which the most units depend for it."""
    facts = header._asdict() | {"commits": commits, "way": way}
    return Words(
        sentences(
            say("{edits} of the last {commits:n commit} changed it, and each edit rebuilds {units:n unit}.", facts),
            say("{way.units:,} of them read it only through {way.file:name}:{way.line}.", facts) if way else "",
        ),
        "Move the part that changes into a source file or a header of its own, or include it in fewer places."
        " That may need a forward declaration.",
        say("Make edits to {name:name} rebuild less", facts),
    )


def precompile(costs: IncludeCosts) -> Words:
    names = [header.name for header in costs.precompilable]
    return Words(
        say("More than half of the {units:n unit} parse each of these anew: {all}.", vars(costs), all=", ".join(names)),
        PRECOMPILE_ADVICE,
        say("Precompile {names:names}", {"names": names}),
    )
