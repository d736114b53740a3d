# A patch for node-problem-detector's DaemonSet, which gives it the gpud binary, the socket and npd-plugin.json.
spec:
  template:
    spec:
      initContainers:
        - name: gpud
          image: localhost/gpud:dev
          command: [cp, /usr/bin/gpud, /gpud/bin/gpud]
          volumeMounts:
            - {name: gpud-bin, mountPath: /gpud/bin}
      containers:
        - name: node-problem-detector
          volumeMounts:
            - {name: gpud-bin, mountPath: /gpud/bin, readOnly: true}
            - {name: gpud-config, mountPath: /gpud/config, readOnly: true}
            # The directory and not the socket, which a new daemon makes anew.
            - {name: gpud-socket, mountPath: /gpud/run, readOnly: true}
      volumes:
        - {name: gpud-bin, emptyDir: {}}
        - {name: gpud-config, configMap: {name: gpud-npd-plugin}}
        - {name: gpud-socket, hostPath: {path: /run/gpud, type: DirectoryOrCreate}}
