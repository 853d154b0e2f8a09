version: 1
name: etcd
suite: etcd
roles:
  member:
    # Built from etcd's Go module. An official image works too.
    image: localhost/aftershock/etcd
    replicas: 3
    command:
      - etcd
      - --name=${node}
      - --data-dir=/data/etcd
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://${node}:2379
      - --listen-peer-urls=http://0.0.0.0:2380
      - --initial-advertise-peer-urls=http://${link.peers.self}
      - --initial-cluster=member-1=http://${link.peers.member-1},member-2=http://${link.peers.member-2},member-3=http://${link.peers.member-3}
      - --heartbeat-interval=50
      - --election-timeout=500
      - --unsafe-no-fsync=${option.unsafe-no-fsync}
      - --log-level=error
    ports: {client: 2379, peer: 2380}
    ready: {port: client, path: /health}
    disks: [/data]
options:
  unsafe-no-fsync: {doc: Acknowledge writes that are not on disk., default: "false", values: ["false", "true"]}
