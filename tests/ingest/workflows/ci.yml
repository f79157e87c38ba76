# Builds and tests the widgets.
name: CI
on: [push, pull_request]

# Each job is described where it starts.
jobs:
  build:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [ubuntu-24.04, macos-15]
        compiler:
          - {name: clang, version: "18"}
        include:
          - os: macos-15
            flags: -O2
    steps:
      - uses: actions/checkout@v4
      # Keeps the objects.
      - name: Restore ccache
        uses: actions/cache@v4
        with:
          path: ~/.ccache
          key: ccache-${{ github.sha }}  # one for each commit
      - name: Build with ${{ matrix.compiler.name }}
        run: |
          cmake -B build  # größe
          cmake --build build

  unit:
    name: Tests ${{ matrix.group }}/2
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        group:
          - 1
          - 2
    steps:
      - {uses: actions/setup-python@v5, with: {python-version: "3.12"}}
      - run: pytest --splits 2 --group ${{ matrix.group }}

  docs:
    needs: [unit]
    runs-on: ubuntu-24.04
    steps:
      - run: 'make docs'
      - uses: actions/upload-artifact@v4
        with:
          path: site
