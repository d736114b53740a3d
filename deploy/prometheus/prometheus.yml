# A whole configuration for Prometheus. To add gpud to yours, take the rule file and the job.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: gpud # the alert GpudDown looks for this name
    static_configs:
      - targets: ["127.0.0.1:9835"]
