# Run with: promtool test rules alerts_test.yml
rule_files:
  - alerts.yml

tests:
  - name: an unhealthy GPU pages at once
    interval: 1m
    input_series:
      - {series: 'gpud_gpu_reason{instance="a", gpu="1", verdict="unhealthy", reason="gpu_lost"}', values: _ _ 1x8 stale}
      - {series: 'gpud_gpu_reason{instance="a", gpu="2", verdict="degraded", reason="overheating"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: GpudGPUUnhealthy, eval_time: 1m}
      - {alertname: GpudGPUUnhealthy, eval_time: 12m}
      - alertname: GpudGPUUnhealthy
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: a, gpu: "1", verdict: unhealthy, reason: gpu_lost, severity: critical}
            exp_annotations:
              summary: "GPU 1 on a is unhealthy: gpu_lost"
              description: Keep jobs off it. 'gpud status' on the node says what to do.

  - name: a degraded GPU warns once it has lasted
    interval: 1m
    input_series:
      - {series: 'gpud_gpu_reason{instance="a", gpu="1", verdict="unhealthy", reason="gpu_lost"}', values: _ _ 1x8 stale}
      - {series: 'gpud_gpu_reason{instance="a", gpu="2", verdict="degraded", reason="overheating"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: GpudGPUDegraded, eval_time: 4m}
      - {alertname: GpudGPUDegraded, eval_time: 12m}
      - alertname: GpudGPUDegraded
        eval_time: 8m
        exp_alerts:
          - exp_labels: {instance: a, gpu: "2", verdict: degraded, reason: overheating, severity: warning}
            exp_annotations:
              summary: "GPU 2 on a is degraded: overheating"
              description: Jobs may go on. 'gpud status' on the node says what to do.

  - name: a critical finding of the node pages at once
    interval: 1m
    input_series:
      - {series: 'gpud_node_finding{instance="a", code="version_mismatch", severity="critical"}', values: _ _ 1x8 stale}
      - {series: 'gpud_node_finding{instance="a", code="client_mismatch", severity="warning"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: GpudNodeUnhealthy, eval_time: 1m}
      - {alertname: GpudNodeUnhealthy, eval_time: 12m}
      - alertname: GpudNodeUnhealthy
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: a, code: version_mismatch, severity: critical}
            exp_annotations:
              summary: "a is unhealthy: version_mismatch"
              description: Drain the node. 'gpud status' there says what to do.

  - name: a lesser one warns once it has lasted
    interval: 1m
    input_series:
      - {series: 'gpud_node_finding{instance="a", code="version_mismatch", severity="critical"}', values: _ _ 1x8 stale}
      - {series: 'gpud_node_finding{instance="a", code="client_mismatch", severity="warning"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: GpudNodeDegraded, eval_time: 4m}
      - {alertname: GpudNodeDegraded, eval_time: 12m}
      - alertname: GpudNodeDegraded
        eval_time: 8m
        exp_alerts:
          - exp_labels: {instance: a, code: client_mismatch, severity: warning}
            exp_annotations:
              summary: "a is degraded: client_mismatch"
              description: Jobs may go on. 'gpud status' on the node says what to do.

  - name: a component is named, and a network fault has an alert of its own
    interval: 1m
    input_series:
      - {series: 'gpud_component_finding{instance="a", code="network_port_down", severity="warning", component="mlx5_0/1"}', values: 1x10 stale}
      - {series: 'gpud_node_finding{instance="a", code="network_port_down", severity="warning"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: GpudNetworkDegraded, eval_time: 0m}
      - {alertname: GpudNetworkDegraded, eval_time: 12m}
      - {alertname: GpudNodeDegraded, eval_time: 8m}
      - alertname: GpudNetworkDegraded
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: a, code: network_port_down, severity: warning, component: mlx5_0/1}
            exp_annotations:
              summary: "The network of a is degraded: network_port_down on mlx5_0/1"
              description: Keep jobs that span nodes off it. 'gpud status' on the node says what to do.

  - name: unknown health warns, but not in a pause
    interval: 1m
    input_series:
      - {series: 'gpud_node_verdict{instance="a", verdict="unknown"}', values: 1x12 0x5}
      - {series: 'gpud_daemon_state{instance="a", state="paused"}', values: 0x18}
      - {series: 'gpud_node_verdict{instance="b", verdict="unknown"}', values: 1x18}
      - {series: 'gpud_daemon_state{instance="b", state="paused"}', values: 1x18}
    alert_rule_test:
      - {alertname: GpudHealthUnknown, eval_time: 9m}
      - {alertname: GpudHealthUnknown, eval_time: 14m}
      - alertname: GpudHealthUnknown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {instance: a, verdict: unknown, severity: warning}
            exp_annotations:
              summary: "gpud cannot tell how the GPUs of a are"
              description: "'gpud status' on the node says why."

  - name: the first Xid fires, and an old one does not
    interval: 1m
    input_series:
      - {series: 'gpud_gpu_xid_timestamp_seconds{instance="a", gpu="0", xid="31"}', values: _x20 1190x20}
      - {series: 'gpud_gpu_xid_timestamp_seconds{instance="b", gpu="0", xid="13"}', values: _x15 60x25}
    alert_rule_test:
      - {alertname: GpudXid, eval_time: 19m}
      - {alertname: GpudXid, eval_time: 31m}
      - alertname: GpudXid
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, gpu: "0", xid: "31", severity: info}
            exp_annotations:
              summary: "GPU 0 on a had Xid 31"
              description: Many Xids are a job's own fault. 'gpud events' on the node names the process.

  - name: a self-test with no verdict warns unless another follows
    interval: 1m
    input_series:
      - {series: 'gpud_gpu_selftest_verdict{instance="a", gpu="0", verdict="unknown"}', values: 1x200}
      - {series: 'gpud_gpu_selftest_verdict{instance="a", gpu="1", verdict="unknown"}', values: 1x60 0x140}
      - {series: 'gpud_gpu_selftest_verdict{instance="a", gpu="1", verdict="healthy"}', values: 1x200}
    alert_rule_test:
      - {alertname: GpudSelftestInconclusive, eval_time: 179m}
      - alertname: GpudSelftestInconclusive
        eval_time: 190m
        exp_alerts:
          - exp_labels: {instance: a, gpu: "0", verdict: unknown, severity: warning}
            exp_annotations:
              summary: "The last self-test of GPU 0 on a came to no verdict"
              description: Run 'gpud selftest' on the node to see why.

  - name: a daemon that stays down warns, and a restart does not
    interval: 1m
    input_series:
      - {series: 'up{instance="a", job="gpud"}', values: 1 0x10}
      - {series: 'up{instance="b", job="gpud"}', values: 1x5 0 0 1x5}
      - {series: 'up{instance="c", job="node"}', values: 0x10}
    alert_rule_test:
      - {alertname: GpudDown, eval_time: 4m}
      - alertname: GpudDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: a, job: gpud, severity: warning}
            exp_annotations:
              summary: "gpud on a does not answer"
              description: Nobody watches its GPUs. See 'systemctl status gpud' on the node.

  - name: a forgotten pause warns
    interval: 1m
    input_series:
      - {series: 'gpud_daemon_state{instance="a", state="paused"}', values: 1x130 0x5}
      - {series: 'gpud_daemon_state{instance="b", state="watching"}', values: 1x136}
    alert_rule_test:
      - {alertname: GpudLeftPaused, eval_time: 119m}
      - {alertname: GpudLeftPaused, eval_time: 133m}
      - alertname: GpudLeftPaused
        eval_time: 125m
        exp_alerts:
          - exp_labels: {instance: a, state: paused, severity: warning}
            exp_annotations:
              summary: "gpud on a has been paused for two hours"
              description: If the work there is done, run 'gpud resume'.

  - name: an unreadable kernel log is noted
    interval: 1m
    input_series:
      - {series: 'gpud_kernel_log_readable{instance="a"}', values: 0x70}
      - {series: 'gpud_kernel_log_readable{instance="b"}', values: 1x70}
    alert_rule_test:
      - {alertname: GpudKernelLogUnreadable, eval_time: 59m}
      - alertname: GpudKernelLogUnreadable
        eval_time: 65m
        exp_alerts:
          - exp_labels: {instance: a, severity: info}
            exp_annotations:
              summary: "gpud on a cannot read the kernel log"
              description: It may miss some faults. 'gpud status' on the node says why.
