# gpud has already judged each reading, so these rules hold no thresholds of temperature or errors.
groups:
  - name: gpud
    rules:
      - alert: GpudGPUUnhealthy
        expr: gpud_gpu_reason{verdict="unhealthy"} == 1
        labels:
          severity: critical
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} is unhealthy: {{ $labels.reason }}"
          description: Keep jobs off it. 'gpud status' on the node says what to do.

      # A component's finding is the node's too. The series that names the component takes the other's place.
      - alert: GpudNodeUnhealthy
        expr: gpud_component_finding{severity="critical"} == 1 or ignoring (component, component_kind) gpud_node_finding{severity="critical"} == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is unhealthy: {{ $labels.code }}{{ with $labels.component }} on {{ . }}{{ end }}"
          description: Drain the node. 'gpud status' there says what to do.

      - alert: GpudGPUDegraded
        expr: gpud_gpu_reason{verdict="degraded"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} is degraded: {{ $labels.reason }}"
          description: Jobs may go on. 'gpud status' on the node says what to do.

      - alert: GpudNodeDegraded
        expr: gpud_component_finding{severity="warning", code!~"network_.*"} == 1 or ignoring (component, component_kind) gpud_node_finding{severity="warning", code!~"network_.*"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is degraded: {{ $labels.code }}{{ with $labels.component }} on {{ . }}{{ end }}"
          description: Jobs may go on. 'gpud status' on the node says what to do.

      # One bad port slows or stops a whole job across nodes, so this does not wait as long.
      - alert: GpudNetworkDegraded
        expr: gpud_component_finding{severity="warning", code=~"network_.*"} == 1 or ignoring (component, component_kind) gpud_node_finding{severity="warning", code=~"network_.*"} == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "The network of {{ $labels.instance }} is degraded: {{ $labels.code }}{{ with $labels.component }} on {{ . }}{{ end }}"
          description: Keep jobs that span nodes off it. 'gpud status' on the node says what to do.

      # It covers stale samples and a missing driver. A boot may take five minutes, and a pause is meant.
      - alert: GpudHealthUnknown
        expr: gpud_node_verdict{verdict="unknown"} == 1 unless ignoring (verdict, state) gpud_daemon_state{state="paused"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "gpud cannot tell how the GPUs of {{ $labels.instance }} are"
          description: "'gpud status' on the node says why."

      # Not increase(), which misses the first Xid of each number, and one from before the first scrape.
      - alert: GpudXid
        expr: time() - gpud_gpu_xid_timestamp_seconds < 600
        labels:
          severity: info
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} had Xid {{ $labels.xid }}"
          description: Many Xids are a job's own fault. 'gpud events' on the node names the process.

      - alert: GpudSelftestInconclusive
        expr: gpud_gpu_selftest_verdict{verdict="unknown"} == 1
        for: 3h
        labels:
          severity: warning
        annotations:
          summary: "The last self-test of GPU {{ $labels.gpu }} on {{ $labels.instance }} came to no verdict"
          description: Run 'gpud selftest' on the node to see why.

      - alert: GpudDown
        expr: up{job="gpud"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "gpud on {{ $labels.instance }} does not answer"
          description: Nobody watches its GPUs. See 'systemctl status gpud' on the node.

      - alert: GpudLeftPaused
        expr: gpud_daemon_state{state="paused"} == 1
        for: 2h
        labels:
          severity: warning
        annotations:
          summary: "gpud on {{ $labels.instance }} has been paused for two hours"
          description: If the work there is done, run 'gpud resume'.

      - alert: GpudKernelLogUnreadable
        expr: gpud_kernel_log_readable == 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "gpud on {{ $labels.instance }} cannot read the kernel log"
          description: It may miss some faults. 'gpud status' on the node says why.
