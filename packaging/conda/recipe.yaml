# For rattler-build. It packages the checkout that holds it.
package:
  name: weir
  version: 0.1.0

source:
  path: ../..

build:
  skip: not linux
  script:
    # libiberty has no package of its own, but comes with GCC.
    - >-
      cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_BUILD_TYPE=Release
      -DWEIR_COMMAND=ON -DTPL_LIBIBERTY_LIBRARIES="$($CC -print-file-name=libiberty.a)"
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - cmake >=3.20
    - ninja
  host:
    - elfutils
    - jansson
    - libiconv
    - zlib
  # The interface only grows, so any later version serves.
  run_exports:
    - ${{ pin_subpackage("weir", upper_bound=None) }}

tests:
  - files:
      source:
        - VERSION
        - examples/quickstart.c
    requirements:
      run:
        - ${{ compiler("c") }}
        - ${{ stdlib("c") }}
        - pkg-config
    script:
      - test "$(cat VERSION)" = "$PKG_VERSION"
      - $CC $LDFLAGS examples/quickstart.c $(pkg-config --cflags --libs weir) -o quickstart
      - weir run -- ./quickstart

about:
  summary: Pooled, stream-ordered GPU memory
  license: MIT
  license_file: LICENSE
