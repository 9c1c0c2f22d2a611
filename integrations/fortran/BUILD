exports_files(["weir.f90"])
