apiVersion: 1
datasources:
  - name: VictoriaMetrics
    uid: matchspool
    type: prometheus
    access: proxy
    url: http://victoria-metrics:8428
    isDefault: true
