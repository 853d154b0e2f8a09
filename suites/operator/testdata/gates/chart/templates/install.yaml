{{- $ca := genCA "gates" 1 }}
{{- $shipped := genSignedCert "shipped" nil (list "shipped.gates.svc") 1 $ca }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gates}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: gates}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gates-part, labels: {part-of: gates}}
rules:
  - apiGroups: ["", admissionregistration.k8s.io]
    resources: [pods, secrets, configmaps, mutatingwebhookconfigurations]
    verbs: [get, list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gates}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gates}
subjects: [{kind: ServiceAccount, namespace: gates, name: gates}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {greeting: hello}}
---
{apiVersion: v1, kind: Secret, metadata: {name: own-cert}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: ordered}, spec: {secretName: ordered-cert}}
---
apiVersion: v1
kind: Secret
metadata: {name: shipped-cert}
data: {tls.crt: {{ b64enc $shipped.Cert }}, tls.key: {{ b64enc $shipped.Key }} }
---
apiVersion: v1
kind: Service
metadata: {name: greeter}
spec: {selector: {app: shipped}, ports: [{port: 80, targetPort: 8080}]}
{{- range list "issuer" "own" "ordered" "shipped" }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gates-{{ . }} }
spec:
  selector: {matchLabels: {app: {{ . }} }}
  template:
    metadata: {labels: {app: {{ . }} }}
    spec:
      serviceAccountName: gates
      securityContext: {runAsUser: 65532}
      containers:
        - name: main
          image: {{ $.Values.image }}
          args: [{{ . }}, "http://greeter.gates.svc/greeting"]
          ports: [{name: https, containerPort: 9443}]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
{{- if ne . "issuer" }}
          readinessProbe: {tcpSocket: {port: https}}
          volumeMounts: [{name: certs, mountPath: /certs}, {name: settings, mountPath: /settings}]
      volumes: [{name: certs, secret: {secretName: {{ . }}-cert}}, {name: settings, configMap: {name: settings}}]
---
apiVersion: v1
kind: Service
metadata: {name: {{ . }} }
spec: {selector: {app: {{ . }} }, ports: [{port: 443, targetPort: https}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ . }}
  {{- if eq . "ordered" }}
  annotations: {cert-manager.io/inject-ca-from: gates/ordered}
  {{- end }}
webhooks:
  - name: {{ . }}.gates.test
    clientConfig:
      service: {namespace: gates, name: {{ . }} }
      {{- if eq . "shipped" }}
      caBundle: {{ b64enc $ca.Cert }}
      {{- end }}
    objectSelector: {matchExpressions: [{key: gated, operator: Exists}]}
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
    sideEffects: None
    admissionReviewVersions: [v1]
{{- end }}
{{- end }}
