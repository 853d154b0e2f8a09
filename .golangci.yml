version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - testifylint
    - unconvert
    - usestdlibvars
  settings:
    nolintlint:
      require-specific: true
    depguard:
      rules:
        the-harness-knows-no-suite:
          files: ["${base-path}/harness/**", "!${base-path}/harness/internal/searchbench/*_test.go"]
          deny:
            - {pkg: github.com/aftershock/aftershock/suites, desc: the harness knows no suite}
            - {pkg: github.com/aftershock/aftershock/images, desc: the harness knows a program only by its protocol}
        suites-use-the-world:
          files: ["${base-path}/suites/**", "${base-path}/examples/**"]
          deny:
            - {pkg: github.com/moby, desc: suites reach containers through harness.World}
            - {pkg: github.com/docker, desc: suites reach containers through harness.World}
            - {pkg: github.com/testcontainers, desc: suites reach containers through harness.World}
            - {pkg: sigs.k8s.io/kind, desc: suites reach the cluster through harness.World}
            - {pkg: github.com/Shopify/toxiproxy, desc: suites reach links through steps}
            - {pkg: github.com/aftershock/aftershock/internal, desc: suites have only the public API}
            - {pkg: github.com/aftershock/aftershock/images, desc: a suite knows a component only by its protocol}
        images-import-no-harness:
          files: ["${base-path}/images/**", "${base-path}/examples/operator/**"]
          deny:
            - {pkg: github.com/aftershock/aftershock/harness, desc: what runs in a container is a black box}
            - {pkg: github.com/aftershock/aftershock/suites, desc: what runs in a container is a black box}
        references-have-no-hook:
          files: ["${base-path}/images/**", "!${base-path}/images/harness/**"]
          deny:
            - {pkg: github.com/aftershock/aftershock/internal, desc: a reference does not speak to the harness}
        plain-data:
          files: ["${base-path}/harness/history/**", "${base-path}/harness/internal/scenario/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/aftershock/aftershock/harness/step
            - github.com/aftershock/aftershock/harness/internal/yamlfile
            - github.com/aftershock/aftershock/harness/internal/suggest
          deny:
            - {pkg: github.com/aftershock/aftershock, desc: scenarios and histories are plain data}
        judging-needs-no-world:
          files: ["${base-path}/harness/internal/judge/**", "${base-path}/harness/internal/report/**", "${base-path}/harness/internal/rundir/**"]
          deny:
            - {pkg: github.com/aftershock/aftershock/harness/internal/world, desc: judging needs a history and no world}
            - {pkg: github.com/aftershock/aftershock/harness/internal/engine, desc: judging needs a history and no world}
            - {pkg: github.com/aftershock/aftershock/harness/internal/cluster, desc: judging needs a history and no world}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/aftershock/aftershock]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
