# One daemon on each node. The namespace must allow hostPID and added capabilities. Before applying:
#
#   kubectl create secret generic stackpeek --from-literal=token="$(openssl rand -hex 16)"
#
# Then name your image, and your services in the ConfigMap.
apiVersion: v1
kind: ConfigMap
metadata:
  name: stackpeek
data:
  stackpeek.conf: |
    [service redis]
    # The path inside its own container.
    target_executable = /usr/local/bin/redis-server
    token_file = /etc/stackpeek/secret/token

    [dumps]
    directory = /var/lib/stackpeek/dumps
    limit = 100M
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: stackpeek
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: stackpeek
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stackpeek
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9476"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: stackpeekd
          image: stackpeek:1.0.0
          args: ["--config", "/etc/stackpeek/config/stackpeek.conf", "--http", "0.0.0.0:9476",
                 "--cache-size", "256"]
          ports:
            - {name: http, containerPort: 9476}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 20m, memory: 100Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            seccompProfile: {type: RuntimeDefault}
            # The default profile lets a container trace only its like.
            appArmorProfile: {type: Unconfined}
            capabilities:
              drop: [ALL]
              add: [SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, PERFMON, BPF, IPC_LOCK,
                    SYS_NICE, SETUID, SETGID, KILL]
          volumeMounts:
            - {name: config, mountPath: /etc/stackpeek/config, readOnly: true}
            - {name: secret, mountPath: /etc/stackpeek/secret, readOnly: true}
            - {name: run, mountPath: /run/stackpeek}
            - {name: state, mountPath: /var/lib/stackpeek}
      volumes:
        - name: config
          configMap: {name: stackpeek}
        - name: secret
          secret: {secretName: stackpeek, defaultMode: 256}  # 0400
        - name: run
          emptyDir: {medium: Memory}
        - name: state
          hostPath: {path: /var/lib/stackpeek, type: DirectoryOrCreate}
