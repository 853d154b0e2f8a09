version: 1
name: list-is-complete-partial-list
suite: cache
summary: Shrunk from the 34 steps of seed-1-run-47; it violated list-is-complete/partial list in 10 of 10 runs.
reproduces:
  violates: [list-is-complete]
steps:
  - create: {resource: configmaps, name: a}
  - create: {resource: configmaps, name: c}
  - create: {resource: configmaps, name: b}
  - watch: {resource: configmaps, streaming: true}
  - settle: {}
  - patch: {resource: configmaps, name: b, client: kube-proxy}
  - end-watch: {link: cache-apiserver}
  - update: {resource: configmaps, name: c, times: 4}
  - await-online: {}
