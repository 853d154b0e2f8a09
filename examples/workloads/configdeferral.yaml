version: 1
name: device-workload
suite: configdeferral
summary: Ordinary work with no fault, for sweep. An app with a volume is deployed and deleted.
steps:
  - deploy-app: {name: db, volumes: 1}
  - await-app: {name: db, state: running}
  - delete-app: {name: db}
  - await-app: {name: db, state: gone}
