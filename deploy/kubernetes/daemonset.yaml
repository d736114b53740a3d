# The daemon, on every GPU node. No image is published: build the Containerfile, and name yours below.
apiVersion: v1
kind: Namespace
metadata:
  name: gpud
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpud
  namespace: gpud
  labels:
    app.kubernetes.io/name: gpud
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gpud
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gpud
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9835"
    spec:
      nodeSelector:
        nvidia.com/gpu.present: "true"
      # gpud holds NVML open, so it must leave while the GPU Operator unloads the driver or changes MIG.
      # NotIn also matches a node that has no such label. Operators before v26.7 set only the second.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: nvidia.com/gpu.deploy.client
                    operator: NotIn
                    values: ["false", paused-for-driver-upgrade, paused-for-mig-change]
                  - key: nvidia.com/gpu.deploy.device-plugin
                    operator: NotIn
                    values: [paused-for-driver-upgrade, paused-for-mig-change]
      # From R535 the driver lists only the processes of the caller's PID namespace.
      hostPID: true
      # It must stay on a node that is tainted for a bad GPU, to say when that is over.
      tolerations:
        - operator: Exists
      priorityClassName: system-node-critical
      # The GPU Operator's NRI mode has no such class: see nri-patch.yaml.
      runtimeClassName: nvidia
      automountServiceAccountToken: false
      # A Service named gpud would otherwise add variables that start with GPUD_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      containers:
        - name: gpud
          image: localhost/gpud:dev
          command: [/usr/bin/gpud]
          # The kubelet knows nothing of gpud's leases, and could start a pod during a scheduled test.
          args: [serve, --selftest-interval, "off", --metrics-address, ":9835"]
          env:
            # This shows all GPUs, and takes none from the scheduler as nvidia.com/gpu would.
            - name: NVIDIA_VISIBLE_DEVICES
              value: all
            - name: GPUD_HOST_ROOT
              value: /host
            - name: GPUD_SOCKET
              value: /run/gpud/gpud.sock
            - name: GPUD_STATE_DIR
              value: /var/lib/gpud
            - name: GPUD_LOCK_DIR
              value: /run/gpud/lock
            # With --dcgm-metrics, the label Hostname would otherwise be the pod's name.
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - name: metrics
              containerPort: 9835
          # /healthz is gpud's own liveness. A restart mends no GPU, so no probe runs "gpud status".
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 10m
              memory: 128Mi
          securityContext:
            # Only for /dev/kmsg: Kubernetes has no narrower way to open a host's device to a container.
            privileged: true
            runAsUser: 0
            runAsGroup: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: kmsg, mountPath: /host/dev/kmsg, readOnly: true}
            - {name: proc, mountPath: /host/proc, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true}
            # The names in its pods and containers directories say whose a process is. No log is opened.
            - {name: logs, mountPath: /host/var/log, readOnly: true}
            - {name: socket, mountPath: /run/gpud}
            - {name: state, mountPath: /var/lib/gpud}
      volumes:
        - {name: kmsg, hostPath: {path: /dev/kmsg, type: CharDevice}}
        - {name: proc, hostPath: {path: /proc, type: Directory}}
        - {name: sys, hostPath: {path: /sys, type: Directory}}
        - {name: logs, hostPath: {path: /var/log, type: Directory}}
        - {name: socket, hostPath: {path: /run/gpud, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/gpud, type: DirectoryOrCreate}}
