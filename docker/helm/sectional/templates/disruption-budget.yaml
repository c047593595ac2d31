{{- if .Values.disruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "sectional.name" . | quote }}
  {{- include "sectional.metadata" . | nindent 2 }}
spec:
  # However many nodes there are, any two may hold the majority of a shard's three copies.
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "sectional.selector" . | nindent 6 }}
{{- end }}
