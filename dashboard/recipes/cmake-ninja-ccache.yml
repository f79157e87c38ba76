name: Build
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - name: Install ninja and ccache
        run: |
          sudo apt-get update && sudo apt-get install -y ninja-build ccache
          echo "CCACHE_DIR=$RUNNER_TEMP/ccache" >> "$GITHUB_ENV"
      - name: Write a launcher that records each compile
        # Never put plain -ftime-trace in the compiler's flags: ccache then caches nothing.
        # With GCC, leave out the two --ccache-skip options.
        run: |
          cat > "$RUNNER_TEMP/launcher" <<'END'
          #!/bin/sh
          export CCACHE_STATSLOG=ccache-calls.log CCACHE_TEMPDIR="$RUNNER_TEMP/ccache-tmp"
          exec ccache "$@" --ccache-skip -ftime-trace --ccache-skip -fproc-stat-report=proc-stat.csv
          END
          chmod +x "$RUNNER_TEMP/launcher"
      - name: Restore the compile cache
        uses: actions/cache@v6
        with:
          path: ${{ runner.temp }}/ccache
          key: ccache-${{ runner.os }}-${{ github.sha }}
          restore-keys: ccache-${{ runner.os }}-
      - name: Configure
        run: >-
          cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release
          -DCMAKE_C_COMPILER=clang -DCMAKE_C_COMPILER_LAUNCHER="$RUNNER_TEMP/launcher"
          -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_COMPILER_LAUNCHER="$RUNNER_TEMP/launcher"
      - name: Build
        # The restored folder holds the counters of earlier runs.
        run: |
          ccache --zero-stats
          cmake --build build
      - name: Show ccache statistics
        if: ${{ !cancelled() }}
        run: ccache --show-stats --verbose
      - name: Test
        run: ctest --test-dir build --output-on-failure
      - name: Upload the build's timings
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: ninja-log # in a matrix, add its values to this name
          path: |
            build/.ninja_log
            build/ccache-calls.log
            build/proc-stat.csv
            build/**/*.dir/**/*.c*.json
          include-hidden-files: true # without this, .ninja_log is left out
          if-no-files-found: error
