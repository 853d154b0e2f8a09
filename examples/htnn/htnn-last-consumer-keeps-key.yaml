version: 1
name: htnn-last-consumer-keeps-key
suite: consumers
summary: The last consumer of a namespace is deleted, and its key goes on working.
reproduces:
  violates: [status-matches-gateway]
steps:
  - put-consumer: {name: leaver, key: revoked}
  - await-verdict: {name: leaver}
  - delete-consumer: {name: leaver}
