name: Soak

on:
  workflow_call:
    inputs:
      suites: {type: string, required: true, description: A JSON list of suites.}
      target: {type: string, default: "", description: A target file in the calling repository.}
      workload: {type: string, default: "", description: "A fixture in the calling repository, for the operator suite."}
      image: {type: string, default: "", description: "ROLE=REF, to override one image."}
      seed: {type: string, default: "", description: The seed; the id of this workflow run if empty.}
      shards: {type: string, default: "[1, 2]", description: A JSON list of the numbers from 1 to N.}
      duration: {type: string, default: 2h, description: How long each shard begins runs for.}
      cluster: {type: string, default: lite, description: kind or lite.}
      max-inconclusive: {type: string, default: "2", description: The percentage of runs that may be inconclusive.}
      repository: {type: string, default: aftershock/aftershock, description: Where Aftershock comes from.}
      ref: {type: string, default: main, description: Its version.}
    secrets:
      variables: {required: false, description: "Lines of NAME=VALUE, for ${env.NAME} in the target and the workload."}

permissions:
  contents: read

env:
  MAX_INCONCLUSIVE: ${{ inputs.max-inconclusive }}
  # The results of a night are kept under this key for the next one.
  NIGHTS: aftershock-nights-${{ inputs.target }}-${{ inputs.workload }}-

jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        suite: ${{ fromJSON(inputs.suites) }}
        shard: ${{ fromJSON(inputs.shards) }}
    steps:
      - uses: actions/checkout@v4
        with: {repository: "${{ inputs.repository }}", ref: "${{ inputs.ref }}"}
      - if: inputs.target != '' || inputs.workload != ''
        uses: actions/checkout@v4
        with: {path: .caller}
      - uses: ./.github/actions/setup
      - id: last-night
        uses: actions/cache/restore@v4
        with: {path: last-night, key: "${{ env.NIGHTS }}run-${{ github.run_id }}", restore-keys: "${{ env.NIGHTS }}run-"}
      - run: |
          while IFS= read -r line; do [ -z "$line" ] || export "${line?}"; done <<<"$VARIABLES"
          make soak SHARD="$NUMBER/$(jq length <<<"$SHARDS")"
        env:
          VARIABLES: ${{ secrets.variables }}
          PREVIOUS: ${{ steps.last-night.outputs.cache-matched-key && 'last-night' }}
          SUITE: ${{ matrix.suite }}
          NUMBER: ${{ matrix.shard }}
          SHARDS: ${{ inputs.shards }}
          SEED: ${{ inputs.seed || github.run_id }}
          DURATION: ${{ inputs.duration }}
          CLUSTER: ${{ inputs.cluster }}
          TARGET: ${{ inputs.target && format('.caller/{0}', inputs.target) }}
          WORKLOAD: ${{ inputs.workload && format('.caller/{0}', inputs.workload) }}
          IMAGE: ${{ inputs.image }}
      # A file that spells out a Secret's data is private, and an upload would ignore its mode.
      - if: always()
        run: mkdir -p runs && find runs -type f -perm 600 -print -delete
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: "shard-${{ matrix.suite }}-${{ matrix.shard }}", path: runs, retention-days: 1}

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: {repository: "${{ inputs.repository }}", ref: "${{ inputs.ref }}"}
      - uses: ./.github/actions/setup
        with: {images: "false"}
      - uses: actions/download-artifact@v4
        with: {pattern: shard-*, path: runs, merge-multiple: true}
      - run: make soak-report SUMMARY="$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: soak, path: runs}
      # A night that broke off must not take the place of the one before.
      - if: always() && hashFiles('runs/*/soak.jsonl') != ''
        run: |
          [ -n "$(grep -L '^{"ended":true}$' runs/*/soak.jsonl)" ] || mv runs last-night
      - if: always() && hashFiles('last-night/*/soak.jsonl') != ''
        uses: actions/cache/save@v4
        with: {path: last-night, key: "${{ env.NIGHTS }}run-${{ github.run_id }}-${{ github.run_attempt }}"}
