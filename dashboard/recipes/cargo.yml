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
      - name: Install the recorder
        # Replace YOUR-ORG with the owner of your copy of compilewatch.
        run: pipx install "git+https://github.com/YOUR-ORG/compilewatch#subdirectory=recorder"
      - name: Build
        run: compilewatch-record -- cargo build --locked --all-targets
      - name: Test
        run: cargo test --locked
