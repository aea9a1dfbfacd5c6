name: CI

on:
  push:
    branches: [main]
  pull_request:
  # A release runs the same checks.
  workflow_call:

permissions:
  contents: read

# A new push supersedes a pull request's run, but a run on main or for a release is left to finish.
concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: release/install-rust.sh
      - run: .ci/run
