name: Tests
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install
        # Replace YOUR-ORG with the owner of your copy of compilewatch.
        run: |
          pip install -e . pytest
          pip install "git+https://github.com/YOUR-ORG/compilewatch#subdirectory=plugin"
      - name: Name the compile cache
        id: toolchain
        # Compiled kernels only fit the Python, torch and CPU features that built them.
        run: |
          python - >> "$GITHUB_OUTPUT" <<'PY'
          import platform, torch
          isa = torch.backends.cpu.get_cpu_capability().replace(" ", "")
          print(f"key=py{platform.python_version()}-torch{torch.__version__}-{isa}")
          PY
          echo "TORCHINDUCTOR_CACHE_DIR=$RUNNER_TEMP/inductor" >> "$GITHUB_ENV"
      - name: Restore the compile cache
        uses: actions/cache@v6
        with:
          path: ${{ runner.temp }}/inductor
          key: inductor-${{ runner.os }}-${{ steps.toolchain.outputs.key }}-${{ hashFiles('**/*.py') }}
          # After an edit, start from the newest entry and compile only what changed.
          restore-keys: inductor-${{ runner.os }}-${{ steps.toolchain.outputs.key }}-
      - name: Test
        run: pytest
        env:
          # Precompiled headers live outside the cache folder, so each fresh runner would build them again.
          TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS: "0"
