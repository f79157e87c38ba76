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
      - name: Install the recorder
        # Replace YOUR-ORG with the owner of your copy of compilewatch.
        run: pipx install "git+https://github.com/YOUR-ORG/compilewatch#subdirectory=recorder"
      - name: Restore the compile cache
        uses: actions/cache@v6
        with:
          path: ${{ runner.temp }}/ccache
          key: ccache-${{ runner.os }}-${{ github.sha }}
          restore-keys: ccache-${{ runner.os }}-
      - name: Configure
        run: >-
          cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release
          -DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
      - name: Reset ccache's statistics
        run: ccache --zero-stats
      - name: Build
        run: compilewatch-record -- cmake --build build # or make, or meson compile
      - name: Show ccache statistics
        if: ${{ !cancelled() }}
        run: ccache --show-stats --verbose
      - name: Test
        run: ctest --test-dir build --output-on-failure
