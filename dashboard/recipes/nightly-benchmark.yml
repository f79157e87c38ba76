name: Nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch: # runs on demand are shown, but form no baseline
permissions:
  contents: read
jobs:
  inductor:
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        suite: [huggingface, timm_models]
        dtype: [float32, bfloat16]
    env:
      SUITE: ${{ matrix.suite }}
      DTYPE: ${{ matrix.dtype }}
    steps:
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install
        # pip's output records the versions, so that a slowdown can be tied to the one that moved.
        run: pip install --upgrade torch torchvision transformers timm pandas psutil pyyaml scipy tqdm
      - name: Record torch's commit
        id: torch
        run: |
          commit=$(python -c "import torch; print(torch.version.git_version)")
          echo "TORCH_COMMIT_ID=$commit" | tee -a "$GITHUB_OUTPUT"
      - name: Fetch the benchmarks that match it
        uses: actions/checkout@v7
        with:
          repository: pytorch/pytorch
          ref: ${{ steps.torch.outputs.TORCH_COMMIT_ID }}
          path: pytorch
          sparse-checkout: benchmarks/dynamo
      - name: Benchmark with cold caches
        timeout-minutes: 330 # before the job's limit, which leaves time to upload the models that finished
        # The file's name gives each row its suite, dtype, mode and scenario.
        run: |
          mkdir results
          python "pytorch/benchmarks/dynamo/$SUITE.py" --inductor --device cpu \
            "--$DTYPE" --inference --performance --cold-start-latency --timeout 1800 \
            --output "$PWD/results/inductor_${SUITE}_${DTYPE}_inference_cpu_performance.csv"
      - name: Upload the results
        if: ${{ always() }}
        uses: actions/upload-artifact@v7
        with:
          name: benchmark-${{ matrix.suite }}-${{ matrix.dtype }}
          path: results/*_performance.csv
          if-no-files-found: error
