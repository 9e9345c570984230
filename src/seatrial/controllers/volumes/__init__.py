"""The persistent volume controller, external provisioners, and claims that follow a pod."""
