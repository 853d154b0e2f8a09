version: 1
name: power-cut
suite: web
steps:
  - power-cut: {node: server}
  - await-ready: {node: server}
  - get: {path: /}
