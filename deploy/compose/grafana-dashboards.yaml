apiVersion: 1
providers:
  - name: matchspool
    folder: matchspool
    type: file
    options:
      path: /etc/grafana/matchspool
