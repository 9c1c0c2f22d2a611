workspace(name = "weir")

# Bazel would download these five. The shims let it build with no network.
local_repository(
    name = "rules_cc",
    path = "third_party/shims/rules_cc",
)

local_repository(
    name = "rules_java",
    path = "third_party/shims/rules_java",
)

local_repository(
    name = "remote_coverage_tools",
    path = "third_party/shims/remote_coverage_tools",
)

local_repository(
    name = "bazel_skylib",
    path = "third_party/shims/bazel_skylib",
)

local_repository(
    name = "rules_python",
    path = "third_party/shims/rules_python",
)
