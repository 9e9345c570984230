apiVersion: v1
kind: Config
current-context: plain
clusters:
- name: local
  cluster: {server: "https://127.0.0.1:1", certificate-authority-data: bWFkZSB1cA==, tls-server-name: localhost}
- name: proxied
  cluster:
    server: https://[::1]:1/prefix
    insecure-skip-tls-verify: true
    proxy-url: http://127.0.0.1:1
    extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: a}}]
contexts:
- {name: plain, context: {cluster: local, user: token}}
- {name: plugin, context: {cluster: proxied, user: plugin}}
- {name: certificate, context: {cluster: local, user: certificate}}
users:
- {name: token, user: {token: made-up, as: viewer, as-groups: [viewers], as-user-extra: {why: [test]}}}
- {name: certificate, user: {client-certificate-data: bWFkZSB1cA==, client-key: key.pem, username: me, password: made-up}}
- name: plugin
  user:
    auth-provider: null
    exec:
      apiVersion: client.authentication.k8s.io/v1
      command: ./absent-plugin
      args: [token]
      env: [{name: A, value: b}]
      interactiveMode: Never
      provideClusterInfo: true
