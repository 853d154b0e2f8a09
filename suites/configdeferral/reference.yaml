version: 1
name: reference
suite: configdeferral
roles:
  controller:
    image: localhost/aftershock/devicecontroller
    args:
      - --listen=:8080
      - --operator-listen=:8081
      - --data-dir=/data
      - --boot-reason=${boot.reason}
      - --defects=${defects}
    ports: {devices: 8080, operator: 8081}
    ready: {port: operator, path: /readyz}
    disks: [/data]
  device:
    image: localhost/aftershock/deviceagent
    args:
      - --controller=http://${link.device-controller}
      - --device=${setting.device-name}
      - --boot-id=${boot.id}
      - --boot-reason=${boot.reason}
      - --reboot-status=75
      - --poll-interval=40ms
      - --poll-timeout=500ms
      - --backup-after=100ms
      - --stop-grace=2s
      - --trial-period=${option.trial-period}
      - --contact-limit=${option.contact-limit}
      - --cool-off=${option.cool-off}
      - --deferral-policy=${option.deferral-policy}
      - --defects=${defects}
    ports: {health: 8080}
    ready: {port: health, path: /readyz}
    disks: [/persist]
    reboot-status: 75
timings:
  call: 10s
  step: 30s
  audit: 60s
  calm: 300ms
  patience: 1s
  silence: 30s
  trial: 30s
settings:
  device-name: device
  ready-path: /readyz
  volumes-dir: /persist/volumes
  volume-entry: "{name}"
  volume-file: data
  backup-file: ""
  os-release: /run/os-release
  app-name-prefix: --app-name=
  app-version-prefix: --app-version=
  quiet-polls: "10"
  max-polls: "200"
options:
  deferral-policy:
    doc: What becomes of the apps of a config that also starts an OS update.
    default: apply-deletions,retry-next-poll,stop-on-error
    values:
      - apply-deletions,retry-next-poll,stop-on-error
      - apply-deletions
      - retry-next-poll
      - stop-on-error
      - defer-together
      - forget-hash
  trial-period:
    doc: How long a new OS must stay in contact with the controller to be committed.
    default: 400ms
  contact-limit:
    doc: How long an OS on trial may be out of contact before it falls back.
    default: 3s
  cool-off:
    doc: How long an app that has exited waits to be started again.
    default: 100ms
defects:
  skip-apps-on-os-update: The apps of a config that starts an OS update are skipped, silently and for good, whatever the deferral policy.
  gate-not-retried: The removal of the last volume does not run the flavour gate again.
  hash-stored-before-apply: A config's hash is kept though the config could not be saved, so it is never fetched again.
  lost-state-means-empty: With no checkpoint, an offline boot removes every volume.
  stale-backup-collects-volumes: An offline boot from the backup destroys the volumes that are newer than it.
  checkpoint-expires: A checkpoint that is over seven days old is refused.
  commit-before-trial: A new OS is reported as final before its trial, and still is after it falls back.
  rollback-if-unreported: A boot that finds a commit which was never reported takes it for a trial that was cut short, and falls back.
  cool-off-by-wall-clock: An app's cool-off is measured on the wall clock, so a step back adds to it.
  lock-outlives-crash: After a crash the agent finds its own lock, and takes no config until the device reboots.
  purge-forgotten-at-boot: An app that was purged while the agent did not run waits for ever for its old instance to halt.
  late-heartbeat-undoes-reconnect: On a restored controller, a poll or report that a later poll has overtaken marks the device as waiting, and no report is asked for.
