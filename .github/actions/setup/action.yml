name: Set up Aftershock
description: Installs Go, and builds the images or restores those that earlier runs built.
inputs:
  images:
    description: Whether the job needs the images.
    default: "true"
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        # go.mod names the oldest release that builds, which lacks the later security fixes.
        go-version: "1.26"
        check-latest: true
        cache-dependency-path: "**/*.sum"
    # The cache is addressed by content, so an older one is never wrong.
    - if: inputs.images == 'true'
      id: cache
      uses: actions/cache/restore@v5
      with:
        path: ~/.cache/aftershock
        key: images-${{ runner.arch }}-${{ hashFiles('go.mod', 'images/**', 'internal/**', 'examples/operator/**') }}
        restore-keys: images-${{ runner.arch }}-
    - if: inputs.images == 'true'
      run: make images
      shell: bash
    # It is saved at once, because a job that finds a bug ends red and would save nothing.
    - if: inputs.images == 'true' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ~/.cache/aftershock
        key: ${{ steps.cache.outputs.cache-primary-key }}
