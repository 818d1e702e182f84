# For rattler-build. One package holds the library with its headers, the command and the Python package.
package:
  name: kerna
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - meson setup build ${MESON_ARGS} -Dcommand=enabled -Dpython=disabled -Dtests=disabled
    - meson install -C build
    # pip's launcher takes the command's place in bin/.
    - ${PYTHON} -m pip install --no-deps --no-build-isolation .

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - libgomp
    - meson
    - ninja
    - pkg-config
  host:
    - dlpack
    - jansson
    - libunistring
    - libllvm${{ llvm }}
    - libzip
    - llvmdev ${{ llvm }}.*
    - meson-python
    - numpy
    - pip
    - python
    - sleef
    - xxhash
    - zlib
  run:
    - libllvm${{ llvm }}
    - numpy >=2
    - python
  ignore_run_exports:
    from_package: [xxhash]  # Only its header is used.

tests:
  - python:
      imports: [kerna]
      pip_check: true
  - script:
      - test "$(kerna run 'sum(a * 0 + 6)' 'a=int32[7]' | tail -n 1)" = 42
      - python -c "import kerna, numpy; assert kerna.evaluate('sum(a * a)', numpy.arange(4)) == 14"
  - package_contents:
      include: [kerna/kerna.h]
      lib: [kerna]
      files: [lib/cmake/kerna/kernaConfig.cmake, lib/pkgconfig/kerna.pc]

about:
  summary: Compiles NumPy expressions to machine code made for the operands at hand
