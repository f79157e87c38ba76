name: Rust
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
      - uses: Swatinem/rust-cache@v2
      - name: Build
        run: cargo build --locked --all-targets --timings
      - name: Upload the build's timings
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: cargo-timings # in a matrix, add its values to this name
          path: target/cargo-timings/cargo-timing.html
          if-no-files-found: error
      - name: Test
        run: cargo test --locked
