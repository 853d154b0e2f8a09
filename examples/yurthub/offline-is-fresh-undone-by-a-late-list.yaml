version: 1
name: offline-is-fresh-undone-by-a-late-list
suite: cache
summary: Shrunk from the 57 steps of seed-1-run-27; it violated offline-is-fresh/undone by a late list in 10 of 10 runs.
reproduces:
  violates: [offline-is-fresh]
steps:
  - create: {resource: nodes, name: b}
  - create: {resource: nodes, name: a}
  - create: {resource: nodes, name: d}
  - watch: {resource: nodes, streaming: true}
  - settle: {}
  - patch: {resource: nodes, name: d, dry-run: true}
  - hold-request: {name: trap-1, link: cache-apiserver, verb: list, resource: nodes, when: after}
  - list: {resource: nodes}
  - await-hit: {name: trap-1, within: 6s}
  - patch: {resource: nodes, name: d, dry-run: true}
  - update: {resource: nodes, name: b}
  - settle: {}
  - release: {name: trap-1}
  - await-online: {}
  - settle: {}
