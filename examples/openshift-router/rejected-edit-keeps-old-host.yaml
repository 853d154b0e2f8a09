version: 1
name: rejected-edit-keeps-old-host
suite: consumers
summary: One edit moves a route to another host and makes it inadmissible. Nobody can have its old host after that.
reproduces:
  violates: [no-false-conflict]
steps:
  - put-consumer: {name: mover, key: old}
  - await-verdict: {name: mover}
  - put-consumer: {name: mover, key: new, invalid: true}
  - await-verdict: {name: mover}
  - put-consumer: {name: newcomer, namespace: other, key: old}
