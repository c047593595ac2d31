{{/* Refuses the bad values that values.schema.json cannot see, or could not explain. */}}
{{- define "sectional.validate" -}}
{{- if not .Values.image.repository -}}
  {{- fail "image.repository is required: build docker/Dockerfile, push the image, and name it here." -}}
{{- end -}}
{{- if regexMatch ":[^/]*$" .Values.image.repository -}}
  {{- fail "image.repository must not end in a tag: put that in image.tag." -}}
{{- end -}}
{{- /* A pod has a label of the StatefulSet's name and 11 more characters, and a label holds 63. */ -}}
{{- $name := include "sectional.name" . -}}
{{- if not (regexMatch "^[a-z]([a-z0-9-]{0,50}[a-z0-9])?$" $name) -}}
  {{- fail (printf "The name %q must be at most 52 of a-z, 0-9 and -, start with a letter and not end in -. Set fullnameOverride." $name) -}}
{{- end -}}
{{- if eq .Values.auth.adminPasswordKey .Values.auth.clusterSecretKey -}}
  {{- fail "auth.adminPasswordKey and auth.clusterSecretKey must differ." -}}
{{- end -}}
{{- range $label, $_ := include "sectional.selector" . | fromYaml -}}
  {{- if hasKey ($.Values.podLabels | default dict) $label -}}
    {{- fail (printf "podLabels must not have %s, by which the chart finds its pods." $label) -}}
  {{- end -}}
{{- end -}}
{{- include "sectional.validateEtcd" .Values.etcd -}}
{{- include "sectional.validateSettings" .Values -}}
{{- end -}}

{{- define "sectional.validateEtcd" -}}
{{- if not .endpoints -}}
  {{- fail "etcd.endpoints is required: the client URLs of your etcd, as in --set 'etcd.endpoints={http://etcd:2379}'." -}}
{{- end -}}
{{- range $i, $url := .endpoints -}}
  {{- /* The message leaves the URL out, since it could hold a password. */ -}}
  {{- if not (regexMatch `^https?://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?/?$` $url) -}}
    {{- fail (printf "etcd.endpoints[%d] must be one http://HOST:PORT or https://HOST:PORT. A login goes in etcd.login." $i) -}}
  {{- end -}}
  {{- if and (or $.tls.caSecret $.tls.clientSecret) (hasPrefix "http://" $url) -}}
    {{- fail (printf "etcd.tls is set, so etcd.endpoints[%d] must start with https://." $i) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "sectional.validateSettings" -}}
{{- $reserved := dict
  "chttpd.bind_address" "use bindAddress"
  "chttpd.port" "use service.port"
  "cluster.etcd_ca_file" "use etcd.tls"
  "cluster.etcd_cert_file" "use etcd.tls"
  "cluster.etcd_key_file" "use etcd.tls"
  "cluster.etcd_password" "use etcd.login"
  "cluster.etcd_prefix" "use etcd.prefix"
  "cluster.etcd_user" "use etcd.login"
  "cluster.name" "use clusterName"
  "cluster.port" "the chart fixes it at 5985"
  "cluster.secret" "use auth.existingSecret"
  "cluster.zone" "use zoneLabel"
  "ssl.enable" "the probes and the Services speak plain HTTP, so end TLS in front of the Service"
  (printf "admins.%s" .auth.adminUser) "use auth.existingSecret"
-}}
{{- range $value := list "settings" "secretSettings" -}}
  {{- range $section, $keys := index $ $value -}}
    {{- range $key, $given := $keys -}}
      {{- $setting := printf "%s.%s" $section $key -}}
      {{- if not (and (regexMatch "^[a-z0-9_]+$" $section) (regexMatch "^[^=]+$" $key)) -}}
        {{- fail (printf "%s has %q, which is not a setting's section and key." $value $setting) -}}
      {{- end -}}
      {{- with get $reserved $setting -}}
        {{- fail (printf "%s.%s cannot be set: %s." $value $setting .) -}}
      {{- end -}}
      {{- if and (eq $key "require_valid_user") (ne (toString $given) "false") -}}
        {{- fail (printf "%s.%s would lock the readiness probe out: use chttpd.require_valid_user_except_for_up." $value $setting) -}}
      {{- end -}}
      {{- if eq $value "settings" -}}
        {{- if regexMatch `^(admins\.|jwt_keys\.hmac:|(chttpd_auth|couch_httpd_auth)\.secret$|ssl\.password$)` $setting -}}
          {{- fail (printf "settings.%s is a secret, and would be on the command line: use secretSettings." $setting) -}}
        {{- end -}}
        {{- if dig $section $key "" ($.secretSettings | default dict) -}}
          {{- fail (printf "%s is in both settings and secretSettings." $setting) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
