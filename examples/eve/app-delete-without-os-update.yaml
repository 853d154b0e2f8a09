version: 1
name: app-delete-without-os-update
suite: configdeferral
source: https://github.com/lf-edge/eve/issues/6461
summary: The steps of app-delete-lost-behind-os-update without the update. EVE then deletes the app and its volumes.
steps:
  - deploy-app: {name: db, volumes: 3}
  - await-app: {name: db, state: running}
  - await-backup: {}
  - partition: {link: device-controller}
  - reboot: {node: device, reason: watchdog}
  - await-app: {name: db, state: running}
    note: back from the backup config, while still cut off
  - delete-app: {name: db}
  - heal: {link: device-controller}
