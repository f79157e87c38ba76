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
        run: |
          python - >> "$GITHUB_OUTPUT" <<'PY'
          import jax, jaxlib
          print(f"key=jax{jax.__version__}-jaxlib{jaxlib.__version__}")
          PY
      - name: Restore the compile cache
        uses: actions/cache@v6
        with:
          path: ${{ runner.temp }}/jax
          key: jax-${{ runner.os }}-${{ steps.toolchain.outputs.key }}-${{ hashFiles('**/*.py') }}
          # After an edit, start from the newest entry and compile only what changed.
          restore-keys: jax-${{ runner.os }}-${{ steps.toolchain.outputs.key }}-
      - name: Test
        run: pytest
        env:
          JAX_COMPILATION_CACHE_DIR: ${{ runner.temp }}/jax
          # By default JAX keeps no compile of under a second, and tests have many.
          JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS: "0"
          # Otherwise the folder's path is part of every key, and a runner with another path misses.
          JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES: none
