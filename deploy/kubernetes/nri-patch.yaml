# For the DaemonSet, with the GPU Operator's cdi.nriPluginEnabled, which deletes the RuntimeClass nvidia.
# The toolkit ignores the annotation unless its NRI_MANAGEMENT_CDI_DEVICE_NAMESPACES has gpud.
spec:
  template:
    metadata:
      annotations:
        nvidia.cdi.k8s.io/container.gpud: management.nvidia.com/gpu=all
    spec:
      runtimeClassName: null
