{{- if not .Values.auth.existingSecret }}
{{- $name := include "sectional.name" . }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- $isInUse := or $kept (lookup "apps/v1" "StatefulSet" .Release.Namespace $name) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name | quote }}
  {{- include "sectional.metadata" . | nindent 2 }}
  annotations:
    # The volumes and etcd's keys outlive the release, and a node starts on them only with the same cluster secret.
    helm.sh/resource-policy: keep
type: Opaque
data:
  {{- range $key := list .Values.auth.adminPasswordKey .Values.auth.clusterSecretKey }}
  {{- if and $isInUse (not (get $kept $key)) }}
  {{- fail (printf "The cluster exists, but the Secret %s is gone or lacks %s, and a new value would not match the nodes'. Put it back, or set auth.existingSecret." $name $key) }}
  {{- end }}
  {{ $key | quote }}: {{ get $kept $key | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
