schema_version: 1

context:
  version: "0.3.0"

package:
  name: skgrove
  version: ${{ version }}

# A feedstock names the released sdist's url and sha256 here instead.
source:
  path: ..

build:
  number: 0
  skip: match(python, "<3.11")
  script:
    # When cross-compiling, the compiler's package names its cross file in MESON_ARGS.
    # Its CFLAGS ask for -O2, at which GCC vectorises fewer loops.
    - if: unix
      then: >-
        CFLAGS="${CFLAGS} -O3"
        ${{ PYTHON }} -m pip install . --no-deps --no-build-isolation -v
        $(printf -- '-Csetup-args=%s ' ${MESON_ARGS} -Dbuildtype=release)
      else: ${{ PYTHON }} -m pip install . --no-deps --no-build-isolation -v

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - ninja
    - pkg-config
    - if: build_platform != target_platform
      then:
        - python
        - cross-python_${{ target_platform }}
        - meson-python >=0.18
        - meson >=1.12
        - cython >=3.1
  host:
    - python
    - pip
    - meson-python >=0.18
    - meson >=1.12
    - cython >=3.1
  run:
    - python
    - numpy >=2.0
    - scipy >=1.13
    - scikit-learn >=1.6
    - joblib >=1.4
    - tqdm >=4.66
    - threadpoolctl >=3.1
    - psutil >=5.9.4
    - python-tzdata >=2024.1

tests:
  - python:
      imports:
        - skgrove
      pip_check: true
  - script: python demo.py
    files:
      source:
        - demo.py

about:
  summary: Provably optimal decision trees and greedy ensemble selection for scikit-learn
  license: BSD-3-Clause
  license_file: LICENSE
