apiVersion: v2
name: gates
version: 1.0.0
