apiVersion: v1
kind: Service
metadata:
  name: {{ include "sectional.name" . | quote }}
  {{- include "sectional.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "sectional.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ int .Values.service.port }}, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "sectional.peersName" . | quote }}
  {{- include "sectional.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  # A node stays ready only while it reaches most of the others, so their names must resolve before they are ready.
  publishNotReadyAddresses: true
  selector:
    {{- include "sectional.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 5984, targetPort: http}
    - {name: peers, port: 5985, targetPort: peers}
