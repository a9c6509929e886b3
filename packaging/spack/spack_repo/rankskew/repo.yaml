repo:
  namespace: rankskew
  api: v2.0
