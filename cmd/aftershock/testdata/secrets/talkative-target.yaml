# The program prints the flag that it does not know, and exits.
version: 1
name: talkative
suite: operator
roles:
  operator:
    image: localhost/aftershock/example-operator
    args: ["--in-the-target-${env.PASSWORD}"]
    ports: {health: 8081}
    ready: {port: health}
    identity: {service-account: default/operator}
objects:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: default, name: operator}}
  - {apiVersion: v1, kind: Secret, metadata: {namespace: default, name: given}, data: {password: aW4tdGhlLXRhcmdldA==}}
