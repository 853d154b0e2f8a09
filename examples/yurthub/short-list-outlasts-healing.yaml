version: 1
name: short-list-outlasts-healing
suite: cache
summary: An informer starts offline from a list that lacks an object, and never learns of it once online.
reproduces:
  violates: [cache-converges, list-is-complete]
steps:
  - create: {resource: configmaps, name: a}
  - create: {resource: configmaps, name: b}
  - list: {resource: configmaps}
  - settle: {}
  - remove-files: {node: cache, path: "**/a"}
  - partition: {link: cache-apiserver, mode: refuse}
  - await-offline: {}
  - watch: {resource: configmaps}
