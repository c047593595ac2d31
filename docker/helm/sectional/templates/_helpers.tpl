{{- define "sectional.name" -}}
{{- $name := ternary .Release.Name (printf "%s-sectional" .Release.Name) (contains "sectional" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name -}}
{{- end -}}

{{- define "sectional.peersName" -}}
{{- include "sectional.name" . }}-peers
{{- end -}}

{{- define "sectional.secretName" -}}
{{- .Values.auth.existingSecret | default (include "sectional.name" .) -}}
{{- end -}}

{{- define "sectional.clusterName" -}}
{{- .Values.clusterName | default (printf "%s.%s" .Release.Namespace (include "sectional.name" .)) -}}
{{- end -}}

{{/* The labels that never change, as those of selectors and of volume claim templates must not. */}}
{{- define "sectional.selector" -}}
app.kubernetes.io/name: sectional
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* The metadata that every object has beside its name. */}}
{{- define "sectional.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "sectional.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
  helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | quote }}
{{- end -}}

{{/* Quotes text for a container's args or env, where Kubernetes would expand $(NAME) and shorten $$. */}}
{{- define "sectional.literal" -}}
{{- replace "$" "$$" . | toJson -}}
{{- end -}}

{{/* A setting's value as the server reads it. toString would write a large number with an exponent. */}}
{{- define "sectional.settingText" -}}
{{- if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end -}}
{{- end -}}

{{/*
Every setting that comes from a Secret, as JSON: {"files": [{setting, secret, key, file}]}.
Each key is mounted as `file` in /etc/sectional. If `isPath`, the setting takes that path, and otherwise the file's text.
*/}}
{{- define "sectional.secretFiles" -}}
{{- $files := list -}}
{{- with .Values.etcd.login -}}
  {{- if .secret -}}
    {{- $files = append $files (dict "setting" "cluster.etcd_user" "secret" .secret "key" .userKey "file" "etcd-user") -}}
    {{- $files = append $files (dict "setting" "cluster.etcd_password" "secret" .secret "key" .passwordKey "file" "etcd-password") -}}
  {{- end -}}
{{- end -}}
{{- with .Values.etcd.tls -}}
  {{- if .caSecret -}}
    {{- $files = append $files (dict "setting" "cluster.etcd_ca_file" "secret" .caSecret "key" .caKey "file" "etcd-ca.crt" "isPath" true) -}}
  {{- end -}}
  {{- if .clientSecret -}}
    {{- $files = append $files (dict "setting" "cluster.etcd_cert_file" "secret" .clientSecret "key" "tls.crt" "file" "etcd.crt" "isPath" true) -}}
    {{- $files = append $files (dict "setting" "cluster.etcd_key_file" "secret" .clientSecret "key" "tls.key" "file" "etcd.key" "isPath" true) -}}
  {{- end -}}
{{- end -}}
{{- range $section, $keys := .Values.secretSettings -}}
  {{- range $key, $from := $keys -}}
    {{- $file := printf "setting-%d" (len $files) -}}
    {{- $files = append $files (dict "setting" (printf "%s.%s" $section $key) "secret" $from.secret "key" $from.key "file" $file) -}}
  {{- end -}}
{{- end -}}
{{- toJson (dict "files" $files) -}}
{{- end -}}
