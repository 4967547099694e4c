# Overrides for the built-in policies' settings. Kustomize's `images` does not reach this image: set it here too.
settings:
  wait:
    image: podtide:v0.1.0
    imagePullPolicy: IfNotPresent
