repo:
  namespace: weir
  api: v2.0
