version: 1
name: online-is-current-list-of-leases-is-not-current
suite: cache
summary: Shrunk from the 47 steps of seed-1-run-27; it violated online-is-current/list of leases is not current in 10 of 10 runs.
reproduces:
  violates: [online-is-current]
  may-violate: [list-is-complete]
steps:
  - create: {resource: leases, name: edge-1, namespace: kube-public}
  - create: {resource: leases, name: edge, namespace: kube-node-lease}
  - list: {resource: leases, namespace: "*", field-selector: metadata.name=edge, client: "kubelet/v1.34.1 (linux/arm64) kubernetes/93248f9", format: protobuf}
