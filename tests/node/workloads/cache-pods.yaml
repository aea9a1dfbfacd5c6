# Each pod answers with its own name, which tells where a connection went.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: CACHE_NAME
  ownerReferences:
    - {apiVersion: example.com/v1, kind: Cache, name: CACHE_NAME, uid: CACHE_UID, controller: true}
spec:
  replicas: 2
  selector:
    matchLabels: {role: server, cache: CACHE_NAME}
  template:
    metadata:
      labels: {role: server, cache: CACHE_NAME}
    spec:
      containers:
        - name: server
          image: localhost/ringfence-node-test/busybox:built
          command: [/busybox, sh, -c, "/busybox hostname > /index.html && exec /busybox httpd -f -p 8000 -h /"]
          ports:
            - containerPort: 8000
          readinessProbe:
            tcpSocket: {port: 8000}
            periodSeconds: 1
            timeoutSeconds: 5
