version: 1
name: offline-is-fresh-lost-from-a-list-in-pages
suite: cache
summary: Shrunk from the 37 steps of seed-1-run-52; it violated offline-is-fresh/lost from a list in pages in 10 of 10 runs.
reproduces:
  violates: [offline-is-fresh]
  may-violate: [list-is-complete]
steps:
  - create: {resource: pods, name: nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn, fields: spec.nodeName=edge-10}
  - create: {resource: pods, name: nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn, fields: spec.nodeName=edge-1, finalizer: true}
  - create: {resource: pods, name: "0", fields: spec.nodeName=edge-10, kilobytes: 5}
  - list: {resource: pods, namespace: "*", format: protobuf, page-size: 2}
