# cluster.sh fills in a token that is new for each run.
apiVersion: v1
kind: Config
clusters:
  - name: node
    cluster:
      server: https://10.99.0.1:6443
      certificate-authority: /run/node/certificates/apiserver.crt
users:
  - name: admin
    user:
      token: "TOKEN"
contexts:
  - name: node
    context: {cluster: node, user: admin}
current-context: node
