"""What build tools and test runners print. The samples are real tools' output."""

import pytest

from tests.ingest.formats.inputs import case, job_log, junit, read, rows, sample, zipped
from tests.ingest.formats.logs_by_hand import BAZEL, BUILDX, DYNAMO, PYTORCH, SETUP_GRADLE, VLLM


def items(*contents, **named):
    return [(item.kind, item.name, item.outcome, item.seconds) for item in read(*contents, **named).measurements]


def counts(*contents):
    return [(cache.tool, cache.hits, cache.misses) for cache in read(*contents).caches]


def test_cargo_gives_its_build_the_crates_that_it_compiled_and_the_compiler():
    results = read(sample("cargo-test.txt"))
    assert results.measurements[0].to_json() == {
        "kind": "unit", "name": "cargo (test)", "outcome": "passed", "seconds": 1.53, "crates_compiled": 2,
        "crates": ["widget", "widget-core"], "total": True,
    }  # fmt: skip
    assert results.environment == {"rustc": "1.95.0"}


@pytest.mark.parametrize(
    ("line", "seconds"),
    [("`release` profile [optimized] target(s) in 64m 10s", 3850), ("release [optimized] target(s) in 0.25s", 0.25)],
)
def test_each_way_that_cargo_writes_a_time(line, seconds):
    assert rows(read(f"    Finished {line}")) == [("cargo (release)", "passed", seconds)]


def test_libtest_times_binaries_where_it_does_not_time_tests():
    found = items(sample("cargo-test.txt"))
    assert len(found) == 1 + 11 + 4
    assert {
        ("test", "widget", "passed", 1.3),
        ("test", "it", "failed", 0.09),
        ("test", "it::renders", "failed", None),
        ("test", "widget::tests::gpu", "skipped", None),
        ("test", "widget::tests::panics", "passed", None),
        ("test", "widget_core (doc)::core/src/lib.rs - one", "passed", None),
    } <= set(found)
    timed = items(sample("cargo-test-timed.txt"))
    assert {("test", "widget::tests::panics", "passed", 0.087), ("total", "widget", "passed", 1.39)} <= set(timed)


def test_a_binary_that_cargo_names_late_still_gets_its_tests():
    suite = "running 1 test\ntest {} ... ok\ntest result: ok. 1 passed; 0 failed; 0 ignored\n"
    binary = "     Running tests/{0}.rs (target/debug/deps/{0}-0123456789abcdef)\n"
    log = suite.format("a") + binary.format("one") + binary.format("two") + suite.format("b")
    assert [name for name, _, _ in rows(read(log))] == ["one::a", "two::b"]


def test_nextest_counts_each_test_once_whatever_its_retries_output_and_summary():
    tests = {test.name: test for test in read(sample("nextest.txt")).measurements if test.kind == "test"}
    assert len(tests) == len(read(sample("nextest.txt")).measurements) - 1 == 10
    assert [name for name, test in tests.items() if test.outcome != "passed"] == [
        "widget::tests::gpu", "widget::it::aborts", "widget::it::renders", "widget::it::hangs",
    ]  # fmt: skip
    assert (tests["widget::it::hangs"].outcome, tests["widget::it::hangs"].seconds) == ("timeout", 2.003)
    assert tests["widget::it::flaky"].details == {"reruns": 1}
    assert len(read(sample("nextest.txt"), junit(case("parses", classname="widget::it"))).measurements) == 11


def test_libtests_lines_are_not_counted_inside_nextest():
    log = "Starting 1 test across 1 binary\nFAIL [   1.000s] app a\nrunning 1 test\ntest a ... FAILED\n"
    assert rows(read(log)) == [("app::a", "failed", 1)]


def test_go_packages_stay_tests_when_one_of_their_tests_fails():
    assert items(sample("go.txt")) == [
        ("test", "example.com/app/bad::TestBad", "failed", None),
        ("test", "example.com/app/bad", "failed", 0.003),
        ("test", "example.com/app/broken", "failed", None),
        ("test", "example.com/app/store", "passed", 0.504),
        ("test", "example.com/app/web", "passed", 0.002),
    ]


def test_go_tests_replace_their_package_and_a_cached_result_has_no_time():
    store = [
        (kind, name[21:], seconds) for kind, name, _, seconds in items(sample("go-verbose.txt")) if "store" in name
    ]
    assert store[:3] == [("test", "::TestPut", 0.5), ("test", "::TestSkip", 0), ("total", "", 0.504)]
    assert [seconds for _, _, seconds in store[3:]] == [None] * 3
    assert ("test", "example.com/app/store::TestPut", "passed", 0.5) in items(sample("go-events.txt"))


def test_a_package_that_ran_once_with_its_tests_listed_is_never_added_to_them():
    log = "--- PASS: TestA (1.00s)\nok  \tapp\t1.5s\nok  \tapp\t1.5s\n"
    assert [kind for kind, _, _, _ in items(log)] == ["test", "total", "total"]


def test_maven_gives_classes_and_its_build():
    assert items(sample("maven.txt")) == [
        ("test", "app.StoreTest", "passed", 0.287),
        ("test", "app.WidgetTest", "failed", 0.284),
        ("step", "Maven", "failed", 21.84),
    ]


def test_surefires_other_forms():
    result = "Tests run: 1, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: "
    log = [" T E S T S", "Running a.Old", f"{result}1,234.5 sec", f"[INFO] {result}2 s -- in a.B$In"]
    assert items("\n".join([*log, f"[INFO] {result}3.0 s -- in a.B", "[INFO] Total time:  01:23 min"])) == [
        ("test", "a.Old", "passed", 1234.5),
        ("total", "a.B$In", "passed", 2),
        ("test", "a.B", "passed", 3),
        ("step", "Maven", "passed", 83),
    ]


def test_gradles_builds_add_up_their_tasks_and_its_tests_match_their_report():
    log = sample("gradle.txt")
    assert counts(log) == [("gradle", 1, 5)]
    assert items(log, junit(case("renders", classname="app.WidgetTest", inside="<failure/>"))) == [
        ("test", "app.WidgetTest::renders", "failed", 1.5),
        ("step", "Gradle", "passed", 18),
        ("test", "WidgetTest::parses", "passed", None),
        ("test", "WidgetTest::gpu", "skipped", None),
        ("step", "Gradle", "failed", 32),
    ]


def test_setup_gradle_restores_side_by_side():
    found = read(job_log(SETUP_GRADLE)).caches
    assert [(cache.key[7:11], cache.state, cache.bytes, cache.saved) for cache in found] == [
        ("home", "partial", 1000, True),
        ("depe", "hit", None, None),
        ("wrap", "hit", None, None),
        ("kotl", "hit", 30, None),
        ("tran", None, None, False),
    ]


def test_setup_gradle_says_why_it_missed():
    lines = "##[warning]Failed to restore gradle-home-v1|a-2: Error: 503", "Gradle User Home cache not found. Will"
    [found] = read(job_log("##[group]Restore Gradle state from cache", *lines)).caches
    assert (found.state, found.error) == ("miss", "Error: 503")


def test_bazel():
    assert items(BAZEL) == [
        ("step", "Bazel", "passed", 300.5),
        ("test", "//lib:old_test", "passed", None),
        ("test", "//lib:widget_test", "passed", 7.5),
        ("test", "@dep//:flaky_test", "passed", 0.5),
        ("test", "//lib:sharded_test", "failed", 3),
        ("test", "//lib:slow_test", "timeout", 60.1),
    ]
    assert read(BAZEL).measurements[0].figure("critical_path_seconds") == 90.25
    assert counts(BAZEL) == [("bazel", 65, 25)]


def test_a_bazel_target_whose_tests_were_printed_is_their_total():
    printed = "==== Test output for //lib:widget_test:\n[ RUN      ] A.b\n[       OK ] A.b (5 ms)\n"
    assert [name for kind, name, _, _ in items(printed + BAZEL) if kind == "total"] == ["//lib:widget_test"]


def test_buildx_layers_keep_their_names_from_build_to_build():
    assert rows(read(BUILDX)) == [
        ("[build] FROM gcc:14@sha256:*", "passed", 2),
        ("[build] RUN install-tools", "passed", 0),
        ("[build] RUN make VERSION=*", "passed", 81.5),
        ("[docs] RUN make docs", "passed", 4.5),
        ("exporting to image", "passed", 1.2),
    ]
    assert counts(BUILDX + BUILDX) == [("buildx", 2, 4)]


def test_a_layer_that_is_downloaded_from_a_remote_cache_is_a_hit():
    log = BUILDX.replace("#5 CACHED", "#5 extracting sha256:ecc510c1 0.5s done\n#5 DONE 12.0s")
    assert [(m.seconds, m.cache_hits, m.cache_misses) for m in read(log).measurements[1:3]] == [
        (12, 1, 0),
        (81.5, 0, 1),
    ]


def test_a_layer_is_the_total_of_what_ran_in_it():
    log = BUILDX.replace("cc -c a.c", "    Finished `dev` profile [unoptimized] target(s) in 1m 15s")
    assert [(name, seconds) for kind, name, _, seconds in items(log) if kind == "total"] == [
        ("[build] RUN make VERSION=*", 81.5)
    ]
    assert ("unit", "cargo (dev)", "passed", 75) in items(log)


def test_pytorchs_files_are_tests_unless_their_tests_were_printed():
    assert items(PYTORCH) == [
        ("test", "test_nn.py::TestNN::test_a", "failed", 3),
        ("total", "test_nn", "failed", 30),
        ("test", "inductor/test_ops 2/3", "passed", 750),
    ]


def test_vllms_compile_times_go_to_the_test_that_is_running():
    found = [
        (test.outcome, test.compile_seconds, test.cache_hits, test.cache_misses) for test in read(VLLM).measurements
    ]
    assert found == [("passed", 20.75, 0, 1), ("passed", 5.25, 1, 0), ("passed", None, None, None)]


def test_dynamo_results_in_a_log():
    models = read(DYNAMO).measurements
    assert [(m.name, m.outcome, m.compile_seconds, m.graph_breaks) for m in models] == [
        ("Bert", "passed", 31.5, 4),
        ("T5", "timeout", None, None),
        ("GPT2", "failed", None, None),
    ]
    assert models[1].params == {"suite": "huggingface", "dtype": "amp", "mode": "training", "scenario": "accuracy"}


def test_a_model_that_times_out_is_the_same_item_as_when_it_passes():
    timed_out, passed = read("cuda eval  T5\ntimeout\ncuda eval  Bert\n1.250x\n").measurements
    assert timed_out.params == passed.params == {"mode": "inference", "scenario": "performance"}


def test_a_row_of_zeros_is_a_time_out_where_the_log_says_so():
    header = "dev,name,batch_size,speedup,compilation_latency\n"
    tables = {
        "huggingface_amp_training.csv": f"{header}xpu,T5,1,1.5,20\nxpu,GPT2,0,0,0\n",
        "huggingface_float32_training.csv": f"{header}xpu,T5,0,0,0\n",
    }
    log = job_log("xpu  train T5", "TIMEOUT", "xpu  train T5     1.500x", "xpu  train GPT2", "Traceback")
    found = [(m.name, m.params["dtype"], m.outcome) for m in read(log, zipped(tables)).measurements]
    assert found == [("T5", "amp", "passed"), ("GPT2", "amp", "failed"), ("T5", "float32", "timeout")]


def test_gos_parallel_subtests_are_added_to_their_test_and_nothing_is_added_twice():
    expected = {"Serial": 0.3, "Table": 0.9, "Mixed": 0.7, "Grouped": 0.4, "Noisy": 0.1}
    log = sample("go-parallel.txt")
    assert {name[21:]: seconds for kind, name, _, seconds in items(log) if kind == "test"} == expected
    assert rows(read(log.replace("=== PAUSE", "")))[1][2] == 0.9


@pytest.mark.parametrize("binary", ["deps/geo-{0}", "build/geo/{0}/out/geo-{0}", "build\\geo\\{0}\\out\\geo.exe"])
def test_each_place_where_cargo_keeps_a_test_binary(binary):
    running = f"     Running unittests src/lib.rs (target/debug/{binary.format('0123456789abcdef')})\n"
    assert rows(read(f"{running}running 1 test\ntest a ... ok\n")) == [("geo::a", "passed", None)]


def test_bazels_counts_with_commas():
    assert counts("INFO: 31,450 processes: 27,300 remote cache hit, 2,900 internal, 1,250 local.") == [
        ("bazel", 27300, 1250)
    ]


@pytest.mark.parametrize("listed", ["", "Directly load the compiled graph(s) for shape 1 from the cache, took 1.0 s\n"])
def test_a_model_that_vllm_compiled_ahead_of_time_is_one_hit(listed):
    total = "torch.compile and initial profiling/warmup run together took 6.10 s in total\n"
    [item] = read(f"{listed}{total}Directly load AOT compilation from path /c/model\n").measurements
    assert (item.compile_seconds, item.cache_hits, item.cache_misses) == (6.1, 1, 0)


@pytest.mark.parametrize("escape", ["\x1b", "^["])
def test_colours_and_links_as_a_terminal_gets_them_and_as_gh_writes_them(escape):
    line = "~[1m    Finished~[0m ~]8;;https://example.com~\\`dev` profile [optimized]~]8;;~\\ target(s) in 8.75s"
    assert rows(read(job_log(line.replace("~", escape)))) == [("cargo (dev)", "passed", 8.75)]


def test_a_regular_expression_in_a_name_is_no_colour():
    assert rows(read(junit(case("t[^[[:alpha:]]]"))))[0][0] == "t[^[[:alpha:]]]"


def test_a_build_alone_is_not_called_unknown():
    assert read("[INFO] Total time:  41.500 s\n").warnings == []


def test_the_versions_of_the_jdk_and_gradle():
    log = job_log("Resolved Java 21.0.5+11 from tool-cache", "Welcome to Gradle 8.11!")
    assert read(log).environment == {"java": "21.0.5+11", "gradle": "8.11"}


def test_setup_gradle_says_that_its_cache_is_disabled():
    [found] = read(job_log("Cache is disabled: will not restore state from previous builds.")).caches
    assert (found.state, found.why_not_restored[:17]) == ("miss", "Cache is disabled")


@pytest.mark.parametrize(
    ("lines", "tool", "answer"),
    [
        ("Could not store entry 01 in remote build cache: Storing entry at 'https://a:b@c/01' response status 403: No\n"
         "2 actionable tasks: 2 executed", "gradle", "403 Forbidden"),
        ("WARNING: Remote Cache: 2 errors during bulk transfer:\nhttp.HttpException: 401 Unauthorized\n"
         "INFO: 2 processes: 2 local.", "bazel", "401 Unauthorized"),
        ("WARNING: Remote Cache: PERMISSION_DENIED: no\nINFO: 2 processes: 2 local.", "bazel", "PERMISSION_DENIED"),
        ("sccache: error: cache storage failed to read: Unexpected\n\nContext:\n  response: Parts { status: 429, a }\n"
         "Compile requests  2\nCache hits  0\nCache misses  2", "sccache", "429 Too Many Requests"),
    ],
)  # fmt: skip
def test_what_a_remote_cache_answered(lines, tool, answer):
    assert [(one.tool, one.misses, one.remote_error) for one in read(lines).caches] == [(tool, 2, answer)]
