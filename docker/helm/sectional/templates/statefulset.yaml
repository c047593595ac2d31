{{- include "sectional.validate" . }}
{{- $secretFiles := (include "sectional.secretFiles" . | fromJson).files }}
{{- $selector := dict "matchLabels" (include "sectional.selector" . | fromYaml) }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "sectional.name" . | quote }}
  {{- include "sectional.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  serviceName: {{ include "sectional.peersName" . | quote }}
  # After a full stop, a node may not serve until others are back, so no pod may wait for the one before it.
  podManagementPolicy: Parallel
  minReadySeconds: {{ int .Values.minReadySeconds }}
  updateStrategy:
    type: {{ if .Values.restoreEtcd }}OnDelete{{ else }}{{ .Values.updateStrategy }}{{ end }}
  selector:
    {{- toYaml $selector | nindent 4 }}
  template:
    metadata:
      labels:
        {{- include "sectional.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if ne .Values.spread.hosts "none" }}
      {{- $sameHost := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $selector }}
      affinity:
        podAntiAffinity:
          {{- if eq .Values.spread.hosts "required" }}
          requiredDuringSchedulingIgnoredDuringExecution:
            {{- list $sameHost | toYaml | nindent 12 }}
          {{- else }}
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- list (dict "weight" 100 "podAffinityTerm" $sameHost) | toYaml | nindent 12 }}
          {{- end }}
      {{- end }}
      {{- if ne .Values.spread.zones "none" }}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: {{ eq .Values.spread.zones "required" | ternary "DoNotSchedule" "ScheduleAnyway" }}
          labelSelector:
            {{- toYaml $selector | nindent 12 }}
      {{- end }}
      containers:
        - name: sectional
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [sectional, serve]
          args:
            - --data=/data
            - {{ printf "--bind=%s" .Values.bindAddress | quote }}
            - --port=5984
            - --node=$(POD_NAME)
            - --advertise=http://$(POD_NAME).{{ include "sectional.peersName" . }}.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}:5984
            - {{ printf "--etcd=%s" (join "," .Values.etcd.endpoints) | quote }}
            {{- if .Values.restoreEtcd }}
            - --restore-etcd
            {{- end }}
            - --set=cluster.port=5985
            - --set=cluster.zone=$(POD_ZONE)
            - {{ include "sectional.literal" (printf "--set=cluster.name=%s" (include "sectional.clusterName" .)) }}
            {{- with .Values.etcd.prefix }}
            - {{ include "sectional.literal" (printf "--set=cluster.etcd_prefix=%s" .) }}
            {{- end }}
            {{- range $section, $keys := .Values.settings }}
            {{- range $key, $value := $keys }}
            - {{ include "sectional.literal" (printf "--set=%s.%s=%s" $section $key (include "sectional.settingText" $value)) }}
            {{- end }}
            {{- end }}
            {{- range $secretFiles }}
            {{- $flag := empty .isPath | ternary "--set-file" "--set" }}
            - {{ include "sectional.literal" (printf "%s=%s=/etc/sectional/%s" $flag .setting .file) }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_ZONE
              valueFrom:
                fieldRef: {fieldPath: {{ printf "metadata.labels['%s']" .Values.zoneLabel | quote }}}
            - name: COUCHDB_USER
              value: {{ include "sectional.literal" .Values.auth.adminUser }}
            - name: COUCHDB_PASSWORD_FILE
              value: /etc/sectional/admin-password
            - name: SECTIONAL_CLUSTER_SECRET_FILE
              value: /etc/sectional/cluster-secret
          ports:
            - {name: http, containerPort: 5984}
            - {name: peers, containerPort: 5985}
          # /_up fails without a lease, which no restart mends. The dashboard's page needs neither a lease nor a login.
          startupProbe:
            httpGet: {path: /_utils/, port: http}
            {{- toYaml .Values.probes.startup | nindent 12 }}
          livenessProbe:
            httpGet: {path: /_utils/, port: http}
            {{- toYaml .Values.probes.liveness | nindent 12 }}
          readinessProbe:
            httpGet: {path: /_up, port: http}
            {{- toYaml .Values.probes.readiness | nindent 12 }}
          lifecycle:
            # New connections keep coming until every host has seen the pod leave the Service.
            preStop:
              exec: {command: [sleep, "5"]}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.securityContext }}
          securityContext:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /etc/sectional, readOnly: true}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: secrets
          projected:
            # 0440: the server reads the files as a member of fsGroup.
            defaultMode: 288
            sources:
              - secret:
                  name: {{ include "sectional.secretName" . | quote }}
                  items:
                    - {key: {{ quote .Values.auth.adminPasswordKey }}, path: admin-password}
                    - {key: {{ quote .Values.auth.clusterSecretKey }}, path: cluster-secret}
              {{- range $secretFiles }}
              - secret:
                  name: {{ quote .secret }}
                  items:
                    - {key: {{ quote .key }}, path: {{ .file }}}
              {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
        labels:
          {{- include "sectional.selector" . | nindent 10 }}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ quote .Values.persistence.size }}
