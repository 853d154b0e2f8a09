version: 1
name: htnn-namesake-inherits-key
suite: consumers
summary: A consumer is deleted and made again with a new key while the controller is cut off. The old key works, and the new one does not.
reproduces:
  violates: [status-matches-gateway]
steps:
  - put-consumer: {name: bystander, key: own}
    note: so that the namespace is never empty
  - put-consumer: {name: rotated, key: old}
  - await-verdict: {name: rotated}
  - partition: {link: controller-apiserver, mode: refuse}
  - delete-consumer: {name: rotated}
  - put-consumer: {name: rotated, key: new}
    note: its generation is 1 again
  - crash: {node: leader}
    note: whoever leads next never sees the gap
  - heal: {link: controller-apiserver}
