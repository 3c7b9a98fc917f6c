global:
  scrape_interval: 10s
scrape_configs:
  - job_name: matchspool
    static_configs:
      - targets: ["collector:7411", "aggregator:7421"]
