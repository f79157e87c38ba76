"""What the files that a push or pull request changed can have done to a job."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from dashboard.analysis.model.history import Point

_PROSE = re.compile(
    r"\.(md|markdown|rst|adoc|asciidoc)$"
    r"|(^|/)(docs?|documentation|changelog\.d)/.*\.(txt|png|jpe?g|gif|svg|pdf|html|css|\d)$"
    r"|(^|/)(readme|licen[cs]e|copying|notice|authors|changelog|changes|news|codeowners|citation)(\.(txt|cff))?$"
    r"|^\.github/issue_template/",
    re.I,
)
# Workflows, images and pinned dependencies.
_SURROUNDINGS = re.compile(
    r"^\.(github/(workflows|actions)|buildkite|circleci|ci/docker)/|(^|/)(\.gitlab-ci\.yml|jenkinsfile)$"
    r"|(^|[/.])(docker|container)file[^/]*$|[.-]lock(file|\.json|\.ya?ml)?$"
    r"|(?<![a-z])(requirements|constraints|pins?)(?![a-z])[^/]*(/[^/]+)?(?<!cmakelists)\.(txt|in)$"
    r"|(^|/)(go\.(sum|mod)|vcpkg\.json|conanfile\.(txt|py)|(environment|conda)[^/]*\.ya?ml|rust-toolchain(\.toml)?"
    r"|\.[a-z]+-?versions?|\.nvmrc|pipfile|package\.resolved|libs\.versions\.toml|gradle-wrapper\.properties)$",
    re.I,
)
_BUILD = re.compile(
    r"(^|/)(cmakelists\.txt|cmakepresets\.json|meson\.(build|options)|meson_options\.txt|(gnu)?makefile(\.am|\.in)?"
    r"|configure(\.ac)?|(?-i:BUILD|WORKSPACE)|\.bazelrc|cargo\.toml|\.cargo/config(\.toml)?|build\.(rs|zig|sbt)|pom\.xml"
    r"|gradle\.properties|setup\.(py|cfg)|pyproject\.toml|package\.(json|swift)|tsconfig\.json|sconstruct)$"
    r"|\.(cmake|mk|bazel|bzl|gni?|gradle(\.kts)?|(vcx|cs|pbx)proj|xcconfig)$",
    re.I,
)
_HEADER = re.compile(r"\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc|in)$", re.I)
_WORDS = re.compile(r"[A-Za-z0-9_-]+")
_SAYS_NOTHING = {"src", "lib", "test", "tests", "init", "__init__", "mod", "build", "run", "cpp", "dir"}


@dataclass(frozen=True)
class ChangedFiles:
    source: list[str]
    surroundings: list[str]

    @property
    def only_documentation(self) -> bool:
        return not self.source and not self.surroundings

    @property
    def lone_build_file(self) -> list[str]:
        return self.source if len(self.source) == 1 and not self.surroundings and self.of_the_build else []

    @property
    def of_the_build(self) -> list[str]:
        return [path for path in self.source if _BUILD.search(path)]

    @property
    def far_reaching(self) -> list[str]:
        """Build files and headers: any unit may depend on them."""
        return [path for path in self.source if _BUILD.search(path) or _HEADER.search(path)]

    def bearing_on(self, names: Sequence[str]) -> list[str]:
        """The source files whose stem is a word in one of these items' names: `io.cpp` for `geo.dir/src/io.cpp.o`."""
        words = {word.lower() for name in names for word in _WORDS.findall(name)}
        words |= {word.removeprefix("test_").removesuffix("_test") for word in words}
        stems = {path: PurePosixPath(path).name.partition(".")[0].lower() for path in self.source}
        return [path for path, stem in stems.items() if stem in words and stem not in _SAYS_NOTHING]


def changed_in(points: Sequence[Point]) -> ChangedFiles | None:
    """None unless every one of these points says what it changed."""
    if not points or any(point.changed_files is None for point in points):
        return None
    paths = sorted({path for point in points for path in point.changed_files or () if not _PROSE.search(path)})
    around = [path for path in paths if _SURROUNDINGS.search(path)]
    return ChangedFiles([path for path in paths if path not in around], around)
