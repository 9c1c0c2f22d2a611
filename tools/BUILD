exports_files([
    "api_reference.py",
    "checks.sh",
])
