version: 1
name: gates
suite: operator
steps:
  - partition: {link: apiserver-ordered, mode: refuse}
  - apply: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {gated: a}}}}
  - power-cut: {node: shipped}
  - crash: {node: own}
  - heal: {link: apiserver-ordered}
  - await: {kind: ConfigMap, name: a, field: data.greeting, equals: hello}
  - patch: {kind: ConfigMap, namespace: gates, name: settings, merge: {data: {greeting: goodbye}}}
  - await: {kind: ConfigMap, name: a, field: data.greeting, equals: goodbye}
