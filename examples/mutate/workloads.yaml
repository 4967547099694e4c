# podtide mutate -f examples/mutate -o diff
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        podtide.io/wait-for: tcp://db:5432 # becomes an init container
        podtide.io/wait-timeout: 5m
    spec:
      containers:
        - name: web
          image: nginx:1.29
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: shop
spec:
  serviceName: db
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
        - name: postgres
          image: postgres:18
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: db-data} # pins the pod to the volume's zone
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  namespace: shop
spec:
  containers:
    - name: jupyter
      image: quay.io/jupyter/pytorch-notebook:cuda12-latest
      resources:
        limits:
          nvidia.com/gpu: 1 # gets the GPU tolerations
