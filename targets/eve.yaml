# LF Edge EVE's own agents as the device. docs/suites/configdeferral.md explains it.
version: 1
name: eve
suite: configdeferral
roles:
  controller:
    image: localhost/aftershock/evecontroller
    args:
      - --device=${setting.device-name}
      - --key-pair=/etc/signing.pem
      # The shortest that EVE takes.
      - --config-item=timer.config.interval=5
      - --config-item=timer.gc.vdisk=60
      - --config-item=timer.test.baseimage.update=30
      - --config-item=timer.send.timeout=5
      - --config-item=timer.dial.timeout=5
      # Tracing a request needs NET_ADMIN, and the host's memory and disk are not the device's.
      - --config-item=netdump.enable=false
      - --config-item=memory.apps.ignore.check=true
      - --config-item=storage.apps.ignore.disk.check=true
    ports: {devices: 8080, operator: 8081}
    ready: {port: operator, path: /readyz}
    disks: [/data]
    files:
      - {path: /etc/signing.pem, content: "${serving.cert}${serving.key}"}
  device:
    # Yours to make: images/evenode beside EVE's zedbox, containerd and qemu-img.
    image: localhost/eve
    command: [/usr/bin/evenode]
    args:
      - --address=${node.address}
      - --boot-id=${boot.id}
      - --boot-reason=${boot.reason}
    ports: {health: 8080}
    ready: {port: health, path: /readyz, within: 2m}
    disks: [/persist]
    reboot-status: 75
    files:
      - {path: /config/server, content: "http://${link.device-controller}"}
      - {path: /config/root-certificate.pem, content: "${ca}"}
      - {path: /config/device.cert.pem, content: "${serving.cert}"}
      - {path: /config/device.key.pem, content: "${serving.key}"}
      # What holds until the first config comes.
      - path: /config/GlobalConfig/global.json
        content: |
          {"GlobalSettings": {
            "timer.config.interval": {"Key": "timer.config.interval", "ItemType": 1, "IntValue": 5},
            "timer.gc.vdisk": {"Key": "timer.gc.vdisk", "ItemType": 1, "IntValue": 60},
            "timer.send.timeout": {"Key": "timer.send.timeout", "ItemType": 1, "IntValue": 5},
            "netdump.enable": {"Key": "netdump.enable", "ItemType": 2, "BoolValue": false}}}
timings:
  # An agent that starts before its neighbour looks for it again after 10 s.
  patience: 25s
settings:
  volumes-dir: /persist/clear/volumes
  volume-entry: "{uuid}#0.raw"
  volume-file: ""
  backup-file: /persist/checkpoint/lastconfig.bak
  quiet-polls: "6"
  max-polls: "20"
unchecked:
  deferral-is-reported: EVE's API has no report of deferred work.
  status-is-true: EVE waits from 1 to 15 minutes to send a lost report again.
  update-completes: A container has no partition to install an OS in.
