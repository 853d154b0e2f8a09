name: Install Aftershock
description: Puts Go and the aftershock command on the PATH, at the version by which this action is named.
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with: {go-version: "1.26", check-latest: true}
    - run: |
        go -C "$GITHUB_ACTION_PATH/../../.." build -trimpath -o "$RUNNER_TEMP/aftershock-bin/" ./cmd/aftershock
        echo "$RUNNER_TEMP/aftershock-bin" >> "$GITHUB_PATH"
      shell: bash
      env: {CGO_ENABLED: "0", GOWORK: "off"}
