name: Set up Aftershock
description: Installs Go and restores the images that earlier runs built.
inputs:
  path:
    description: Where Aftershock is checked out.
    default: .
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ inputs.path }}/go.mod
        cache-dependency-path: ${{ inputs.path }}/**/*.sum
    # The cache is addressed by content, so an older one is never wrong.
    - uses: actions/cache@v4
      with:
        path: ~/.cache/aftershock
        key: images-${{ runner.arch }}-${{ hashFiles(format('{0}/go.mod', inputs.path), format('{0}/images/**', inputs.path), format('{0}/internal/**', inputs.path)) }}
        restore-keys: images-${{ runner.arch }}-
