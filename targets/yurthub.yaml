# OpenYurt's YurtHub as the cache. docs/real-systems.md has the results.
version: 1
name: yurthub
suite: cache
roles:
  cache:
    image: openyurt/yurthub:v1.7.0
    args:
      - --node-name=edge-1
      - --nodepool-name=edge
      - --node-ip=${node.address}
      - --bind-address=${node.address}
      - --bind-proxy-address=${node.address}
      - --server-addr=https://${link.cache-apiserver}
      - --bootstrap-mode=kubeletcertificate
      - --disk-cache-path=/etc/kubernetes/cache
      # The dummy interface needs NET_ADMIN, and the filters need OpenYurt's CRDs.
      - --enable-dummy-if=false
      - --enable-resource-filter=false
      # No kubelet sends it heartbeats.
      - --kubelet-health-grace-period=24h
      # The quickest that it can notice a cut and its healing.
      - --heartbeat-interval-seconds=1
      - --heartbeat-failed-retry=1
      - --heartbeat-healthy-threshold=1
    ports: {api: 10261, health: 10267}
    ready: {port: health, path: /v1/readyz}
    # The second holds its log of the keys that it failed to store, which it reads back at each start.
    disks: [/etc/kubernetes/cache, /var/lib/yurthub/autonomy]
    identity: {user: "system:node:edge-1", groups: ["system:nodes"]}
    files:
      - path: /etc/kubernetes/pki/ca.crt
        content: ${ca}
      - path: /etc/kubernetes/kubelet.conf
        content: ${kubeconfig}
      - path: /var/lib/kubelet/pki/kubelet-client-current.pem
        content: ${client.cert}${client.key}
      # Without this it would wait for someone to approve its signing request.
      - path: /var/lib/yurthub/pki/yurthub-server-current.pem
        content: ${serving.cert}${serving.key}
objects:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: yurthub}
    rules:
      # For the suite's clients, whose requests it forwards as its own.
      - {apiGroups: [""], resources: [nodes, configmaps], verbs: [get, list, watch, patch]}
      - {apiGroups: [""], resources: [pods], verbs: [delete]}
      # For itself. Its heartbeat is a renewal of the node's Lease.
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
      - {apiGroups: [""], resources: [services], verbs: [get, list, watch]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: yurthub}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: yurthub}
    subjects:
      - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:node:edge-1"}
timings:
  settle: 500ms
  answer: 3s
  notice: 30s
  sync: 1s
  # A watch that began offline looks for the link only every 2 s.
  converge: 6s
