version: 1
name: app-delete-lost-behind-os-update
suite: configdeferral
source: https://github.com/lf-edge/eve/issues/6461
summary: An app's deletion arrives in the same config as an OS update that waits for that deletion.
reproduces:
  defects: [skip-apps-on-os-update]
  violates: [deletions-applied, update-completes, deferral-is-reported]
steps:
  - deploy-app: {name: db, volumes: 3}
  - await-app: {name: db, state: running}
  - await-backup: {}
  - partition: {link: device-controller}
  - reboot: {node: device, reason: watchdog}
    note: 00:47:15 in the device's log
  - await-app: {name: db, state: running}
    note: back from the backup config, while still cut off
  - delete-app: {name: db}
  - update-os: {version: 16.0.0-k-amd64}
  - heal: {link: device-controller}
