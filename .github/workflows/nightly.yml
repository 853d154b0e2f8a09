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

  checks:
    strategy:
      fail-fast: false
      matrix: {target: [test-race, kill-test]}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/setup
      - run: make ${{ matrix.target }}

  # A pull request is checked with kindest/node on amd64. These are the other machines.
  machines:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-24.04, cluster: kind, images: pull, kubernetes: v1.36.1}
          - {os: ubuntu-24.04, cluster: kind, images: build}
          - {os: ubuntu-24.04-arm, cluster: kind, images: pull}
          - {os: ubuntu-24.04-arm, cluster: lite, images: pull}
          # The runners with Apple silicon cannot start a virtual machine.
          - {os: macos-15-intel, cluster: lite, images: pull}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      AFTERSHOCK_IMAGES: ${{ matrix.images }}
      AFTERSHOCK_KUBERNETES_VERSION: ${{ matrix.kubernetes }}
    steps:
      - uses: actions/checkout@v6
      # Colima is then found by Docker's context.
      - if: runner.os == 'macOS'
        run: brew install colima docker && colima start --cpu 3 --memory 8
      - uses: ./.github/actions/install
      - run: aftershock doctor
      - run: aftershock verify --cluster ${{ matrix.cluster }} --markdown "$GITHUB_STEP_SUMMARY"
      - if: failure()
        uses: actions/upload-artifact@v7
        with: {name: "machine-${{ strategy.job-index }}", path: runs}
