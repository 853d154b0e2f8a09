# What a run might leave, each hard to remove in a way of its own.
- {apiVersion: v1, kind: Namespace, metadata: {name: made, finalizers: [example.test/never]}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: held, namespace: made, finalizers: [example.test/never]}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: intruder, namespace: kube-system}, data: {a: b}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: empty, namespace: kube-system}}
- {apiVersion: example.test/v1, kind: Widget, metadata: {name: held, namespace: shop, finalizers: [example.test/never]}}
- {apiVersion: v1, kind: Node, metadata: {name: edge-1}}
- {apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {ports: [{port: 80}]}}
- apiVersion: v1
  kind: Pod
  metadata: {name: bound, namespace: shop}
  spec: {nodeName: edge-1, containers: [{name: app, image: localhost/none}]}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gadgets.example.test}
  spec:
    group: example.test
    scope: Cluster
    names: {plural: gadgets, kind: Gadget}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: dead}
  webhooks:
    - name: dead.example.test
      admissionReviewVersions: [v1]
      sideEffects: None
      clientConfig: {service: {namespace: shop, name: absent}}
      rules: [{apiGroups: [example.test], apiVersions: ["*"], operations: [DELETE], resources: ["*"]}]
