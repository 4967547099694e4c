# Each policy reads data.settings.<its name>. Settings for a built-in merge over its defaults, key by key.
settings:
  batch:
    taint: batch
  # wait:
  #   image: registry.example.com/podtide:1
