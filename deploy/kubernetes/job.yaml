# A job that starts only if its own GPUs pass a self-test. Name your images in place of both.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  backoffLimit: 2
  template:
    spec:
      # With OnFailure the test would be repeated on the same GPUs, until a fault that comes and goes let it pass.
      restartPolicy: Never
      # Leave this out in the GPU Operator's NRI mode, which has no such class.
      runtimeClassName: nvidia
      enableServiceLinks: false
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: gpud
          image: localhost/gpud:dev
          command: [/usr/bin/gpud]
          args: [selftest, --expect-gpus, "2"]
          env:
            - name: GPUD_LOCK_DIR
              value: /tmp/gpud
          resources:
            limits:
              # As many as the job's container has: the kubelet then hands it these same GPUs.
              nvidia.com/gpu: 2
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: train
          image: localhost/train:dev
          resources:
            limits:
              nvidia.com/gpu: 2
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
      volumes:
        - {name: tmp, emptyDir: {}}
