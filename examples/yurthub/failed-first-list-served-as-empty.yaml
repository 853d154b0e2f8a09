version: 1
name: failed-first-list-served-as-empty
suite: cache
summary: A client's first list cannot be stored, and is then served offline as empty.
reproduces:
  violates: [list-is-complete]
steps:
  - create: {resource: configmaps, name: a}
  - fail-disk: {name: write, node: cache, op: write, path: "**/a", error: ENOSPC}
  - list: {resource: configmaps}
  - await-hit: {name: write}
