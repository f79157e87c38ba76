"""Logs of tools that could not be run here, written after their source and their users' reports."""

BAZEL = """\
\x1b[32mINFO: \x1b[0mElapsed time: 300.500s, Critical Path: 90.25s
\x1b[32mINFO: \x1b[0m130 processes: 7 action cache hit, 60 remote cache hit, 5 disk cache hit, 40 internal, 25 local.
//lib:old_test                            (cached) \x1b[32mPASSED\x1b[0m in 9.0s
//lib:widget_test                                  \x1b[32mPASSED\x1b[0m in 7.5s
@dep//:flaky_test                                  FLAKY, failed in 1 out of 2 in 0.5s
  Stats over 2 runs: max = 0.5s, min = 0.1s, avg = 0.3s, dev = 0.2s
//lib:sharded_test                                 FAILED in 2 out of 4 in 3.0s
//lib:slow_test                                   TIMEOUT in 60.1s
"""
BUILDX = """\
#1 [internal] load build definition from Dockerfile
#1 DONE 0.1s
#4 [build 1/3] FROM gcc:14@sha256:4f7f4804d6fa49c371f0f3f54e72a352d865baa6917e79cff63d2b860c53197b
#4 DONE 2.0s
#5 [build  2/13] RUN install-tools
#5 CACHED
#6 [build  3/13] RUN make VERSION=9f2c41aa77
#6 0.412 cc -c a.c
#6 ...
#7 [docs 2/2] RUN make docs
#7 DONE 4.5s
#6 [build  3/13] RUN make VERSION=9f2c41aa77
#6 DONE 81.5s
#8 exporting to image
#8 exporting layers 1.0s done
#8 DONE 1.2s
"""
PYTORCH = """\
Running inductor/test_ops 2/3 ... [2026-03-01 10:00:00.000000][250.5]
Running test_nn 1/1 ... [2026-03-01 10:00:00.000000][250.5]
PRINTING LOG FILE of test_nn 1/1 (test/test-reports/test_nn_1.1_ab_.log)
test_nn.py::TestNN::test_a FAILED [3.0000s] [100%]
FINISHED PRINTING LOG FILE of test_nn 1/1 (test/test-reports/test_nn_1.1_ab_.log)
Finished test_nn 1/1 ... [2026-03-01 10:00:30.000000][280.5], took 0.50min
test_nn 1/1 failed!
inductor/test_ops 2/3 was successful, full logs can be found in artifacts with path test/test-reports/a.log
Finished inductor/test_ops 2/3 ... [2026-03-01 10:12:30.000000][1000.5], took 12.50min
"""
VLLM = """\
compile/test_a.py::test_cold INFO 03-01 10:00:00 [utils.py:1] starting
\x1b[1;36m(Worker_TP0 pid=7)\x1b[0;0m INFO 03-01 10:00:03 [backends.py:1] Dynamo bytecode transform time: 3.00 s
\x1b[1;36m(Worker_TP1 pid=8)\x1b[0;0m INFO 03-01 10:00:03 [backends.py:1] Dynamo bytecode transform time: 3.50 s
(Worker_TP0 pid=7) INFO 03-01 10:00:20 [backends.py:2] Compiling a graph for dynamic shape takes 17.00 s
(Worker_TP1 pid=8) INFO 03-01 10:00:20 [backends.py:2] Compiling a graph for dynamic shape takes 17.00 s
(Worker_TP1 pid=8) INFO 03-01 10:00:21 [monitor.py:3] torch.compile takes 20.75 s in total
PASSED
compile/test_a.py::test_warm (EngineCore pid=9) INFO 03-01 10:01:00 Dynamo bytecode transform time: 2.00 s
(EngineCore pid=9) INFO Directly load the compiled graph(s) for compile range (1, 8) from the cache, took 1.250 s
(EngineCore pid=10) INFO 03-01 10:02:00 [backends.py:1] Dynamo bytecode transform time: 2.00 s
PASSED
compile/test_a.py::test_eager PASSED
"""
DYNAMO = """\
+ python benchmarks/dynamo/huggingface.py --accuracy --training --amp --device xpu --output results.csv
loading model: 0it [00:03, ?it/s]
xpu  train Bert
Compilation time (from dynamo_timed): 31.5
pass
TIMING: code_gen:7.5 entire_frame_compile:31.49 total_wall_time:33.0
Dynamo produced 2 graphs covering 250 ops with 4 graph breaks (1 unique)
xpu  train T5
TIMEOUT
xpu  train GPT2
Traceback (most recent call last):
fail_to_run
"""
SETUP_GRADLE = """\
##[group]Restore Gradle state from cache
Cache hit for restore-key: gradle-home-v1|Linux|build[ab]-1
Cache Size: ~1 MB (1000 B)
Restored cache entry with key gradle-home-v1|Linux|build[ab]-2 to /home/runner/.gradle/caches in 40ms
Cache hit for: gradle-dependencies-v1-a
Cache hit for: gradle-wrapper-zips-v1-b
Cache hit for: gradle-kotlin-dsl-v1-c
Cache Size: ~0 MB (30 B)
Restored cache entry with key gradle-kotlin-dsl-v1-c to /home/runner/.gradle/caches/kotlin-dsl in 8ms
Cache Size: ~0 MB (10 B)
Cache Size: ~0 MB (20 B)
Restored cache entry with key gradle-wrapper-zips-v1-b to /home/runner/.gradle/wrapper in 9ms
Restored cache entry with key gradle-dependencies-v1-a to /home/runner/.gradle/caches/modules-2 in 9ms
##[endgroup]
Post job cleanup.
##[group]Caching Gradle state
Failed to save: Unable to reserve cache with key gradle-transforms-v1-d, another job may be creating this cache.
Saved cache entry with key gradle-transforms-v1-d from /home/runner/.gradle/caches/transforms in 5ms
Saved cache entry with key gradle-home-v1|Linux|build[ab]-2 from /home/runner/.gradle/caches in 30ms
##[endgroup]
"""
SWIFT = """\
[12/12] Linking WidgetPackageTests
Build complete! (31.50s)
Test Case '-[WidgetTests.ParserTests testEmpty]' started.
output with no line endTest Case '-[WidgetTests.ParserTests testEmpty]' passed (1.250 seconds).
Test Case 'StoreTests.testPut' skipped (0.002 seconds)
Test case 'UITests.testLaunch()' failed on 'Clone 2 of iPhone 17 - App (4242)' (12.000 seconds)
Test case 'MathTests/adds(a:b:)' passed on 'My Mac - xctest (77)' (0.500 seconds)
\t Executed 3 tests, with 1 test skipped and 1 failure (0 unexpected) in 13.252 (13.300) seconds
◇ Test rounds(value:) started.
✔ Test case passing 1 argument value → 2 to rounds(value:) passed after 0.100 seconds.
✔ Test rounds(value:) with 2 test cases passed after 0.250 seconds.
✘ Test "Reads a file" failed after 2.000 seconds with 1 issue.
➜ Test later() skipped: "Not yet"
✔ Suite MathTests passed after 2.100 seconds.
✘ Test run with 3 tests in 1 suite failed after 2.200 seconds with 1 issue.
"""
XCBEAUTIFY = """\
Test Suite 'ParserTests' started at 2026-03-01 10:00:00.000.
    \x1b[32m✔\x1b[0m testEmpty (\x1b[31m1.250\x1b[0m seconds)
    ✖ testHuge, XCTAssertEqual failed: ("1") is not equal to ("2")
    ✖ testHuge, XCTAssertTrue failed
[10:00:02]: ▸ StoreTests
[10:00:02]: ▸     ✓ testPut (0.500 seconds)
    ✔ [UITests] testLaunch on 'Clone 1 of iPhone 17 - App (1)' (9.000 seconds)
"""
XCODEBUILD = """\
Build Timing Summary

SwiftCompile (47 tasks) | 442.500 seconds

Ld (1 task) | 0.750 seconds

** BUILD SUCCEEDED ** [95.250 sec]
"""
DOTNET = """\
MSBuild version 17.12.6+db5f6012c for .NET
Build FAILED.
Time Elapsed 01:04:10.50
Test run for D:\\a\\App.Tests\\bin\\App.Tests.dll (.NETCoreApp,Version=v8.0)
  Failed App.Tests.Store.Puts(size: 1.5) [1 m 2 s]
  Skipped App.Tests.Store.Later
Failed!  - Failed:     1, Passed:     5, Skipped:     1, Total:     7, Duration: 1 m 6 s - App.Tests.dll (net8.0)
/src/bin/Web.Tests.dll (net10.0|x64) passed (3s 354ms)
Test run summary: Passed!
  /src/bin/Web.Tests.dll (net10.0|x64) passed (3s 354ms)
  duration: 3s 900ms
"""
TRX = """\
<?xml version="1.0" encoding="utf-8"?>
<TestRun id="1" xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">
  <Results>
    <UnitTestResult testId="a" testName="App.Tests.Store.Puts(size: 1.5)" duration="00:01:02.2500000" outcome="Failed"/>
    <UnitTestResult testId="b" testName="Parses" duration="00:00:01.7500000" outcome="Passed">
      <InnerResults><UnitTestResult testId="b" testName="Parses (1)" duration="00:00:01.7" outcome="Passed"/>
      </InnerResults>
    </UnitTestResult>
  </Results>
  <TestDefinitions>
    <UnitTest id="a"><TestMethod className="App.Tests.Store" name="Puts"/></UnitTest>
    <UnitTest id="b"><TestMethod className="App.Tests.Parser, App.Tests, Version=1.0.0.0" name="Parses"/></UnitTest>
  </TestDefinitions>
</TestRun>
"""
