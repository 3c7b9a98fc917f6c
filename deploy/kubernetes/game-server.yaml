# A game server under `matchspool watch`, which reports how the game died and delivers what it left unsent before the
# pod goes. It expects the Helm chart, installed in the same namespace under the name matchspool.
#
# The game's image needs the binary:
#   COPY --from=matchspool-collector:0.1.0 /usr/local/bin/matchspool /usr/local/bin/
apiVersion: v1
kind: Pod
metadata:
  name: game-server
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  # The game's own shutdown, and then --deliver-time.
  terminationGracePeriodSeconds: 45
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: game
      # Put the game's image here, and its command line in args.
      image: matchspool-collector:0.1.0
      command: [/usr/local/bin/matchspool, watch, --deliver-time, 15s, --]
      args: [/usr/local/bin/matchspool, simulate]
      env:
        - {name: MATCHSPOOL_ENDPOINT, value: "http://matchspool-collector:7410"}
        - {name: MATCHSPOOL_ALLOW_PLAINTEXT, value: "true"}
        - {name: MATCHSPOOL_SPOOL_DIR, value: /telemetry/outbox}
        - {name: MATCHSPOOL_RING_DIR, value: /flight-recorder}
        - name: MATCHSPOOL_SERVER_ID
          valueFrom:
            fieldRef: {fieldPath: metadata.name}
        - name: MATCHSPOOL_API_KEY
          valueFrom:
            secretKeyRef: {name: matchspool, key: api-key}
        - name: MATCHSPOOL_NAMESPACE
          valueFrom:
            secretKeyRef: {name: matchspool, key: namespace}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: spool, mountPath: /telemetry}
        - {name: flight-recorder, mountPath: /flight-recorder}
  # Both outlast the container. If the OOM killer takes `watch` along with the game, the next start delivers the crash.
  volumes:
    - name: spool
      emptyDir: {sizeLimit: 256Mi}
    - name: flight-recorder
      emptyDir: {medium: Memory, sizeLimit: 32Mi}
