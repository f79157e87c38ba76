"""The pull requests. Their labels are model-labelled, from what each change does and before any was judged."""

from dataclasses import dataclass, field

from benchmarks.known_answers import CLEAN_UP, COSTLY, HARMLESS

BASE = "578eeb7"
UNITS = (
    *("db/dbformat", "db/filename", "db/log_reader", "db/write_batch", "table/block", "table/iterator"),
    *("table/merger", "util/arena", "util/bloom", "util/cache", "util/coding", "util/status"),
)


@dataclass(frozen=True)
class Edit:
    name: str
    label: str
    appended: dict[str, str] = field(default_factory=dict)  # by file. In a header it goes inside the guard
    removed: dict[str, str] = field(default_factory=dict)
    evicts_the_cache: bool = False


def _flags(flags: str) -> dict[str, str]:
    return {"CMakeLists.txt": f"target_compile_options(leveldb PRIVATE {flags})"}


_SMALL_FUNCTION = "namespace leveldb { int Twice(int number) { return 2 * number; } }"
_NEW_SOURCE = {"util/twice.cc": _SMALL_FUNCTION, "CMakeLists.txt": "target_sources(leveldb PRIVATE util/twice.cc)"}
_USES_REGEX = '#include <regex>\nbool IsLog(const std::string& s) { return std::regex_match(s, std::regex("a+")); }'
_HEAVY_HEADERS = "#include <future>\n#include <iostream>\n#include <random>\n#include <regex>"
_MANY_MAPS = """#include <map>
template <int N> struct Tag { int n; bool operator<(const Tag& other) const { return n < other.n; } };
template <int N> int Fill(int n) { std::map<Tag<N>, int> m; m[{n}] = N; m[{1}] = 2; return m.size() + Fill<N - 1>(n); }
template <> int Fill<0>(int) { return 0; }
int FillAll(int n) { return Fill<20>(n); }"""
_TYPE_TREE = """template <int D, int I> struct Tree {
  enum { size = Tree<D - 1, 2 * I>::size + Tree<D - 1, 2 * I + 1>::size };
};
template <int I> struct Tree<0, I> { enum { size = 1 }; };
int TreeSize() { return Tree<14, 0>::size; }"""


def _sums(count: int) -> str:
    """Each stays within the compilers' default limits on one evaluation."""
    halving = "constexpr long Sum(long a, long b) { return b - a < 2 ? a : Sum(a, (a + b) / 2) + Sum((a + b) / 2, b); }"
    return "\n".join([halving, *(f'static_assert(Sum({n}00000, {n}30000) > 0, "");' for n in range(1, count + 1))])


EDITS = (
    Edit("documentation", HARMLESS, {"README.md": "More words."}),
    Edit("a comment, with the cache evicted", HARMLESS, {"util/bloom.cc": "// More words."}, evicts_the_cache=True),
    Edit("a comment in a common header", HARMLESS, {"include/leveldb/slice.h": "// More words."}),
    Edit("a declaration in a common header", HARMLESS, {"include/leveldb/slice.h": "class Forthcoming;"}),
    Edit("a constant in a header", HARMLESS, {"util/coding.h": "constexpr int kLongestVarint = 10;"}),
    Edit("a small function", HARMLESS, {"table/block.cc": _SMALL_FUNCTION}),
    Edit("an include that was read anyway", HARMLESS, {"db/dbformat.h": "#include <cstring>\nclass Later;"}),
    Edit("a light include", HARMLESS, {"include/leveldb/status.h": "#include <cfloat>\nclass Later;"}),
    Edit("a warning flag", HARMLESS, _flags("-Wshadow")),
    Edit("a small new source", HARMLESS, _NEW_SOURCE),
    Edit("heavy includes in a common header", COSTLY, {"include/leveldb/slice.h": _HEAVY_HEADERS}),
    Edit(
        "a heavy include behind a new header",
        COSTLY,
        {"util/patterns.h": "#pragma once\n#include <regex>", "include/leveldb/status.h": '#include "util/patterns.h"'},
    ),
    Edit("std::regex in one source", COSTLY, {"db/filename.cc": _USES_REGEX}),
    Edit("twenty kinds of map", COSTLY, {"util/cache.cc": _MANY_MAPS}),
    Edit("a tree of types", COSTLY, {"table/merger.cc": _TYPE_TREE}),
    Edit("a constexpr loop in one source", COSTLY, {"util/bloom.cc": _sums(20)}),
    Edit("a constexpr loop in a header", COSTLY, {"db/dbformat.h": _sums(10)}),
    Edit("sanitizers", COSTLY, _flags("-g -fsanitize=address,undefined")),
    Edit("a later standard", COSTLY, {"CMakeLists.txt": "set_property(TARGET leveldb PROPERTY CXX_STANDARD 20)"}),
    Edit(
        "includes cut",
        CLEAN_UP,
        appended={"util/coding.h": "#include <cassert>"},
        removed={"util/coding.h": '#include "port/port.h"\n', "util/logging.h": '#include "port/port.h"\n'},
    ),
)
