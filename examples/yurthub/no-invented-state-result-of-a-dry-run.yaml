version: 1
name: no-invented-state-result-of-a-dry-run
suite: cache
summary: Shrunk from the 41 steps of seed-1-run-39; it violated no-invented-state/result of a dry run in 10 of 10 runs.
reproduces:
  violates: [no-invented-state]
  may-violate: [cache-converges]
steps:
  - create: {resource: configmaps, name: d}
  - create: {resource: configmaps, name: a}
  - create: {resource: configmaps, name: b}
  - watch: {resource: configmaps, streaming: true}
  - settle: {}
  - patch: {resource: configmaps, name: b, dry-run: true}
  - reset: {link: cache-apiserver}
  - await-online: {}
  - settle: {}
