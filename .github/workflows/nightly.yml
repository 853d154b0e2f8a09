name: Nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      seed: {description: The seed of a night to repeat, required: false}

permissions:
  contents: read

jobs:
  soak:
    uses: ./.github/workflows/soak.yml
    with:
      suites: '["cache", "configdeferral", "consumers", "operator"]'
      seed: ${{ inputs.seed || '' }}
      repository: ${{ github.repository }}
      ref: ${{ github.sha }}

  checks:
    strategy:
      fail-fast: false
      matrix: {target: [test-race, kill-test]}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: make ${{ matrix.target }}
