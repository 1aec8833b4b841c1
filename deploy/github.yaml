# An operator for one GitHub type. Build the image from the Dockerfile, and apply the output of `settle operator crds`
# first. For another provider, more types or your own image, change the command that printed this:
#
#   settle operator manifests -provider=integrations/github -type=github_repository_file
#
# The namespace holds the state of every object, so delete it only after them.
---
apiVersion: v1
kind: Namespace
metadata:
  labels:
    app.kubernetes.io/part-of: settle
  name: settle-github
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: settle
  name: settle-github
  namespace: settle-github
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/part-of: settle
  name: settle-github
rules:
- apiGroups:
  - github.upbound.io
  resources:
  - providerconfigs
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - repo.github.upbound.io
  resources:
  - repositoryfiles
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - repo.github.upbound.io
  resources:
  - repositoryfiles/status
  verbs:
  - patch
- apiGroups:
  - repo.github.upbound.io
  resources:
  - repositoryfiles/finalizers
  verbs:
  - update
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - create
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: settle
  name: settle-github
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: settle-github
subjects:
- kind: ServiceAccount
  name: settle-github
  namespace: settle-github
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/part-of: settle
  name: settle-github
  namespace: default
rules:
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: settle
  name: settle-github
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: settle-github
subjects:
- kind: ServiceAccount
  name: settle-github
  namespace: settle-github
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/part-of: settle
  name: settle-github
  namespace: settle-github
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - create
  - update
  - delete
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/part-of: settle
  name: settle-github
  namespace: settle-github
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: settle-github
subjects:
- kind: ServiceAccount
  name: settle-github
  namespace: settle-github
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/part-of: settle
  name: settle-github
  namespace: settle-github
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/instance: settle-github
      app.kubernetes.io/name: settle
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: settle-github
        app.kubernetes.io/name: settle
    spec:
      containers:
      - args:
        - operator
        - run
        - -provider=integrations/github@5.45.0
        - -type=github_repository_file
        - -interval=60s
        - -listen=:8080
        image: settle:0.1.0
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
        name: operator
        ports:
        - containerPort: 8080
          name: metrics
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 120
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 5
        volumeMounts:
        - mountPath: /var/lib/settle
          name: work
        - mountPath: /tmp
          name: tmp
        workingDir: /var/lib/settle
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: settle-github
      terminationGracePeriodSeconds: 60
      volumes:
      - emptyDir: {}
        name: work
      - emptyDir: {}
        name: tmp
