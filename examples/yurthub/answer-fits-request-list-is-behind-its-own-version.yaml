version: 1
name: answer-fits-request-list-is-behind-its-own-version
suite: cache
summary: Shrunk from the 52 steps of seed-1-run-22; it violated answer-fits-request/list is behind its own version in 10 of 10 runs.
reproduces:
  violates: [answer-fits-request]
steps:
  - create: {resource: pods, name: b, namespace: default-2}
  - create: {resource: pods, name: a, namespace: default-2}
  - list: {resource: pods, namespace: default-2, client: "kubelet/v1.34.1 (linux/arm64) kubernetes/93248f9", format: protobuf, page-size: 1, pages: 1}
  - delete: {resource: pods, name: a, namespace: default-2, force: true}
  - patch: {resource: pods, name: b, namespace: default-2, status: true, client: "kubelet/v1.34.1 (linux/arm64) kubernetes/93248f9", format: protobuf}
