# For the DaemonSet, with the GPU Operator v26.7 or later. Before it unloads the driver, the operator
# waits only for pods that have this label in their nodeSelector. Earlier versions do not set it.
spec:
  template:
    spec:
      nodeSelector:
        nvidia.com/gpu.deploy.client: "true"
