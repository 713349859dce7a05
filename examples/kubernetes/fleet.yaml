# Checks a fleet every hour in four shards, then merges their results. Before applying it, put in
# your image and your profiles, and create the two secrets that it refers to:
#
#   kubectl -n mcpvouch create secret generic mcpvouch-tokens --from-literal=DOCS_TOKEN=...
#   kubectl -n mcpvouch create secret generic mcpvouch-signing --from-file=key=ci.key --from-literal=password=...
apiVersion: v1
kind: Namespace
metadata:
  name: mcpvouch
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ConfigMap
metadata: { name: mcpvouch, namespace: mcpvouch }
data:
  config.toml: |
    version = 1

    [profiles.docs]
    endpoint = "https://docs.example/mcp"
    [profiles.docs.settings]
    token-env = "DOCS_TOKEN"
---
# Every shard writes here, so it needs a storage class that many nodes can mount.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: mcpvouch-state, namespace: mcpvouch }
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 5Gi }
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: mcpvouch-fleet, namespace: mcpvouch }
spec:
  schedule: "0 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: 4
      parallelism: 4
      # Exit 1 and 2 are answers: the shard is not tried again, and the others go on.
      backoffLimitPerIndex: 0
      activeDeadlineSeconds: 2700
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: shard
              image: registry.example/mcpvouch:0.1.1
              args:
                - fleet
                - --config=/config/config.toml
                - --state=/state
                - --shard=$(SHARD)/4
                - --key=env://SIGNING_KEY
                - --log-format=json
              env:
                - name: SHARD
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
                - name: SIGNING_KEY
                  valueFrom:
                    secretKeyRef: { name: mcpvouch-signing, key: key }
                - name: MCPVOUCH_KEY_PASSWORD
                  valueFrom:
                    secretKeyRef: { name: mcpvouch-signing, key: password }
              envFrom:
                - secretRef: { name: mcpvouch-tokens }
              resources:
                requests: { cpu: 250m, memory: 256Mi }
                limits: { memory: 1Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: config, mountPath: /config, readOnly: true }
                - { name: state, mountPath: /state }
          volumes:
            - name: config
              configMap: { name: mcpvouch }
            - name: state
              persistentVolumeClaim: { claimName: mcpvouch-state }
---
# Runs after the shards' deadline. Its exit status is the whole fleet's.
apiVersion: batch/v1
kind: CronJob
metadata: { name: mcpvouch-summary, namespace: mcpvouch }
spec:
  schedule: "50 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: summary
              image: registry.example/mcpvouch:0.1.1
              args: [fleet, --state=/state, --summarize, --max-age=55m]
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: state, mountPath: /state }
          volumes:
            - name: state
              persistentVolumeClaim: { claimName: mcpvouch-state }
