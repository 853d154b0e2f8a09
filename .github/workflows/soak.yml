name: Soak

on:
  workflow_call:
    inputs:
      suites: {type: string, required: true, description: A JSON list of suites.}
      target: {type: string, default: "", description: A target file in the calling repository.}
      workload: {type: string, default: "", description: "A fixture in the calling repository, for the operator suite."}
      image: {type: string, default: "", description: "ROLE=REF, to override one image."}
      image-artifact: {type: string, default: "", description: "An artifact of an earlier job, with files that `docker save` wrote."}
      registry: {type: string, default: "", description: The registry of a private image; Docker Hub if empty.}
      registry-username: {type: string, default: "", description: Who logs in there; nobody if empty.}
      name: {type: string, default: soak, description: Starts the artifacts' names. Calls that differ only in their image need one each.}
      seed: {type: string, default: "", description: The seed; the id of this workflow run if empty.}
      shards: {type: string, default: "[1, 2]", description: A JSON list of the numbers from 1 to N.}
      duration: {type: string, default: 2h, description: How long each shard begins runs for.}
      cluster: {type: string, default: lite, description: kind or lite.}
      max-inconclusive: {type: string, default: "2", description: The percentage of runs that may be inconclusive.}
      repository: {type: string, default: "", description: Where Aftershock comes from; this workflow's repository if empty.}
      ref: {type: string, default: "", description: Its version; the one at which this workflow is called if empty.}
    secrets:
      registry-password: {required: false, description: The password or token of registry-username.}
      variables: {required: false, description: "Lines of NAME=VALUE, for ${env.NAME} in the target and the workload."}

permissions:
  contents: read

env:
  MAX_INCONCLUSIVE: ${{ inputs.max-inconclusive }}
  AFTERSHOCK_IMAGES: auto

jobs:
  # Artifacts and caches belong to the calling workflow, which may call this one more than once.
  keys:
    runs-on: ubuntu-24.04
    outputs:
      call: ${{ inputs.name }}-${{ steps.hash.outputs.call }}
      # The results of a night are kept under this key for the next one.
      nights: aftershock-nights-${{ steps.hash.outputs.nights }}-
    steps:
      - id: hash
        run: |
          {
            echo "call=$(sha256sum <<<"$INPUTS" | cut -c1-8)"
            echo "nights=$(jq -c '[.name, .suites, .target, .workload, .cluster]' <<<"$INPUTS" | sha256sum | cut -c1-16)"
          } >> "$GITHUB_OUTPUT"
        env:
          INPUTS: ${{ toJSON(inputs) }}

  shard:
    needs: keys
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        suite: ${{ fromJSON(inputs.suites) }}
        shard: ${{ fromJSON(inputs.shards) }}
    steps:
      - uses: actions/checkout@v6
        with:
          repository: ${{ inputs.repository || job.workflow_repository }}
          ref: ${{ inputs.ref || job.workflow_sha }}
      - if: inputs.target != '' || inputs.workload != ''
        uses: actions/checkout@v6
        with: {path: .caller}
      # A soak gets the images that it needs, and no others.
      - uses: ./.github/actions/setup
        with: {images: "false"}
      - if: inputs.registry-username != ''
        uses: docker/login-action@v4
        with:
          registry: ${{ inputs.registry }}
          username: ${{ inputs.registry-username }}
          password: ${{ secrets.registry-password }}
      - if: inputs.image-artifact != ''
        uses: actions/download-artifact@v8
        with: {name: "${{ inputs.image-artifact }}", path: .images}
      - if: inputs.image-artifact != ''
        run: for archive in .images/*; do docker load --input "$archive"; done
      - id: last-night
        uses: actions/cache/restore@v5
        with:
          path: last-night
          key: ${{ needs.keys.outputs.nights }}${{ github.run_id }}
          restore-keys: ${{ needs.keys.outputs.nights }}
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
        uses: actions/upload-artifact@v7
        with:
          name: ${{ needs.keys.outputs.call }}-shard-${{ matrix.suite }}-${{ matrix.shard }}
          path: runs
          retention-days: 1
          overwrite: true

  merge:
    needs: [keys, shard]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          repository: ${{ inputs.repository || job.workflow_repository }}
          ref: ${{ inputs.ref || job.workflow_sha }}
      - uses: ./.github/actions/setup
        with: {images: "false"}
      - uses: actions/download-artifact@v8
        with: {pattern: "${{ needs.keys.outputs.call }}-shard-*", path: runs, merge-multiple: true}
      - run: make soak-report SUMMARY="$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v7
        with: {name: "${{ needs.keys.outputs.call }}", path: runs, overwrite: true}
      # A night that broke off must not take the place of the one before.
      - if: always() && hashFiles('runs/*/soak.jsonl') != ''
        run: |
          [ -n "$(grep -L '^{"ended":true}$' runs/*/soak.jsonl)" ] || mv runs last-night
      - if: always() && hashFiles('last-night/*/soak.jsonl') != ''
        uses: actions/cache/save@v5
        with: {path: last-night, key: "${{ needs.keys.outputs.nights }}${{ github.run_id }}-${{ github.run_attempt }}"}
