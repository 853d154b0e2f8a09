version: 1
name: consumers-workload
suite: consumers
summary: Ordinary work with no fault, for sweep. A rival is rejected, and promoted when the holder goes.
steps:
  - put-consumer: {name: first, key: shared}
  - await-verdict: {name: first}
  - put-consumer: {name: second, key: shared}
  - await-verdict: {name: second}
  - delete-consumer: {name: first}
