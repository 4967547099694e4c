# A plain Deployment. Its one Podtide annotation makes its pods wait for the database.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        podtide.io/wait-for: tcp://db:5432
    spec:
      containers:
        - name: web
          image: nginx:1.29
          resources:
            requests: {cpu: 500m, memory: 512Mi}
