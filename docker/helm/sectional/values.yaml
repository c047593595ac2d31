# Every value of the chart, at its default. image.repository and etcd.endpoints are required. See docs/kubernetes.md.

image:
  # Where you have pushed the image that docker/Dockerfile builds.
  repository: ""
  # The chart's appVersion by default. It may end in @sha256:DIGEST.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# The number of nodes. With fewer than three, writes stop whenever one is down. Drain a node before you take it away.
replicas: 3

etcd:
  # The client URLs of your etcd's members, as in [https://etcd-0.etcd:2379, https://etcd-1.etcd:2379].
  endpoints: []
  # The start of the cluster's keys. Without a value it is the server's default, /sectional/.
  prefix: ""
  # A Secret with a login for etcd.
  login:
    secret: ""
    userKey: username
    passwordKey: password
  # For https:// endpoints. The two Secrets may be the same.
  tls:
    # A Secret with the authority that signed etcd's certificate. Without it, the image's authorities are trusted.
    caSecret: ""
    caKey: ca.crt
    # A Secret with tls.crt and tls.key, if etcd asks its clients for a certificate.
    clientSecret: ""

# Tells clusters apart that share an etcd. It is NAMESPACE.NAME by default, and cannot change once the nodes have data.
clusterName: ""

auth:
  adminUser: admin
  # A Secret of yours with the two keys below. Without it, the chart generates one and keeps it.
  # It is needed wherever the chart is rendered without access to the cluster, as by `helm template`.
  existingSecret: ""
  adminPasswordKey: admin-password
  clusterSecretKey: cluster-secret

# Settings of config/sectional.ini, by section. They become flags, so they are no place for a secret.
#   log: {format: json}
#   cluster: {q: 16}
settings: {}

# Settings whose values are in Secrets.
#   jwt_keys:
#     "hmac:_default": {secret: tokens, key: hmac}
secretSettings: {}

# Each pod's volume claim. Kubernetes refuses a change of these after the installation.
persistence:
  size: 20Gi
  # Without a value, the cluster's default class.
  storageClass: ""

# The server sizes its cache by the memory limit, and its threads by the CPU limit if there is one. The memory limit
# must cover storage/cache_size, chttpd/max_request_memory and the processes that run JavaScript.
resources:
  requests:
    cpu: 500m
    memory: 2Gi
  limits:
    memory: 4Gi

# The Service for clients. It speaks plain HTTP.
service:
  type: ClusterIP
  port: 5984
  annotations: {}

# Each is required, preferred or none.
spread:
  # No two pods on one host.
  hosts: required
  # The same number of pods in each zone, give or take one.
  zones: preferred

# The label of a pod that gives its node's cluster/zone. A pod without the label has no zone.
zoneLabel: topology.kubernetes.io/zone

# Lets evictions take one pod at a time.
disruptionBudget:
  enabled: true

# RollingUpdate, or OnDelete to restart each pod yourself.
updateStrategy: RollingUpdate
# How long a rolling update leaves a restarted node to catch up before it stops the next.
minReadySeconds: 60
# A pod takes 5 seconds to leave the Service, and its node up to 30 to hand over its shards and finish its requests.
terminationGracePeriodSeconds: 60

# Gives pods that start from now on --restore-etcd, and restarts none. See docs/kubernetes.md.
restoreEtcd: false

probes:
  # A new node answers nothing until it has reached etcd, and an old one until it has opened or migrated its data.
  # A restart helps with neither, so this probe in effect never gives up. It holds the liveness probe back meanwhile.
  startup: {periodSeconds: 5, timeoutSeconds: 3, failureThreshold: 100000000}
  readiness: {periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2}
  liveness: {periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}

# 5984 is the image's user.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 5984
  runAsGroup: 5984
  fsGroup: 5984
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# "::" where pods have IPv6 addresses.
bindAddress: 0.0.0.0
# The DNS domain of the Kubernetes cluster.
clusterDomain: cluster.local
# The name of the StatefulSet and of the Service for clients: RELEASE-sectional, or RELEASE if that has "sectional" in it.
fullnameOverride: ""

# As in a pod's specification.
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
# For files that a setting names, such as replicator/ssl_trusted_certificates_file.
extraVolumes: []
extraVolumeMounts: []
