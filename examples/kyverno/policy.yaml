# Admits an image only with a recent, signed mcpvouch statement in which nothing failed.
# Change the three places marked CHANGE, and read README.md for what this does not check.
apiVersion: policies.kyverno.io/v1
kind: ImageValidatingPolicy
metadata:
  name: require-mcpvouch
spec:
  validationActions: [Deny]
  failurePolicy: Fail
  webhookConfiguration:
    timeoutSeconds: 30
  evaluation:
    background:
      enabled: false
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/ephemeralcontainers]
    # CHANGE: the namespace of your MCP servers. Every image in it needs a statement.
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: mcp-servers
  matchImageReferences:
    - glob: "*"
  variables:
    - name: images
      expression: images.containers + images.?initContainers.orValue([]) + images.?ephemeralContainers.orValue([])
  attestors:
    - name: ci
      cosign:
        key:
          # CHANGE: the public key that signs your statements.
          data: |
            PUBLIC KEY
        # A signature made with a key is in no transparency log.
        ctlog:
          url: https://rekor.example
          insecureIgnoreTlog: true
          insecureIgnoreSCT: true
  attestations:
    - name: evaluation
      intoto:
        type: urn:mcpvouch:evaluation:v1
  validations:
    - message: Name the image by its digest, since a tag can be moved once it is admitted.
      expression: variables.images.all(ref, ref.contains("@sha256:"))
    # This must come before any extractPayload, which reads only what was verified.
    - message: The image has no mcpvouch statement that the trusted key signed.
      expression: >-
        variables.images.all(ref, verifyAttestationSignatures(ref, attestations.evaluation, [attestors.ci]) > 0)
    - message: The statement is of a check inventory that this policy does not know.
      expression: >-
        variables.images.map(ref, extractPayload(ref, attestations.evaluation).predicate).all(run,
          run.judgedAgainst.checkInventory == "2")
    - message: Only one image of this index was run. Name that image's own digest.
      expression: >-
        variables.images.all(ref, [extractPayload(ref, attestations.evaluation).predicate].all(run,
          !has(run.image) || !has(run.image.index) || run.image.index.images == 1 || !ref.endsWith(run.image.index.digest)))
    - message: The run is incomplete, or left a phase out.
      expression: >-
        variables.images.map(ref, extractPayload(ref, attestations.evaluation).predicate).all(run,
          !has(run.blocked) && size(run.verdicts) > 0 && run.verdicts.all(verdict, verdict.phase in run.plan.phases))
    - message: A check failed.
      expression: >-
        variables.images.map(ref, extractPayload(ref, attestations.evaluation).predicate).all(run,
          run.verdicts.all(verdict, verdict.status in ["pass", "info", "warn", "skip"]))
    - message: A check is undetermined.
      expression: >-
        variables.images.map(ref, extractPayload(ref, attestations.evaluation).predicate).all(run,
          run.verdicts.all(verdict, !has(verdict.undetermined) || verdict.undetermined == false))
    # CHANGE: the greatest age. It is also all that keeps an old pass from hiding a newer failure.
    - message: The run is more than 7 days old, or dated in the future.
      expression: >-
        variables.images.map(ref, extractPayload(ref, attestations.evaluation).predicate).all(run,
          timestamp(run.ranAt) > time.now() - duration("168h") && timestamp(run.ranAt) < time.now() + duration("1m"))
