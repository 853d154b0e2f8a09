version: 2
project_name: aftershock

before:
  hooks:
    # The tag "release" embeds these, so that its user needs no Go.
    - go run ./harness/internal/image/prebuild amd64 arm64

builds:
  - main: ./cmd/aftershock
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    tags: [release]
    # Go stamps the version itself, from the tag or the commit, and with this fails if it cannot.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    name_template: "{{ .ProjectName }}_{{ .Os }}_{{ .Arch }}"

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  footer: What is new, and how to upgrade, is in CHANGELOG.md.
