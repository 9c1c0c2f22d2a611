exports_files([
    "api_reference.awk",
    "api_reference.sh",
    "checks.sh",
])
