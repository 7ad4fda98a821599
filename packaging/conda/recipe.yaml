# For rattler-build; see docs/installing.md.
context:
  version: 0.3.0

package:
  name: voxseg
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  string: ${{ "cpu" if cuda_compiler_version == "None" else "cuda" }}_py${{ python | version_to_buildstring }}h${{ hash }}_0
  skip: not linux
  script:
    file: build.sh
    env:
      VOXSEG_CUDA: ${{ "OFF" if cuda_compiler_version == "None" else "ON" }}

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake
    - ninja
    - if: cuda_compiler_version != "None"
      then: ${{ compiler("cuda") }}
  host:
    - cli11
    - fmt
    - font-ttf-dejavu-sans-mono
    - freetype
    - hdf5 * nompi*
    - isa-l
    - libaec
    - libhwy
    - libiconv
    - libitk-devel >=5.4.2
    - libmatio
    - libpng
    - libsodium
    - libtiff
    - nanobind
    - nlohmann_json
    - numpy
    - pugixml
    - python
    - spdlog >=1.17
    - tbb-devel
    - tomlplusplus
    - xxhash
    - zlib
    - if: cuda_compiler_version != "None"
      then:
        - cuda-version ${{ cuda_compiler_version }}.*
        - cuda-cudart-static
        - cuda-nvtx-dev
  run:
    - ${{ pin_compatible("libitk", upper_bound="x.x") }}
    - numpy >=1.23
    - python

tests:
  - script:
      - voxseg --version | grep -x "voxseg ${{ version }}"
      # A NRRD file takes the reader, and a preview the font.
      - voxseg phantom -o scan.nrrd --size 64x64x32
      - voxseg segment scan.nrrd -o labels.nii.gz --preview labels.png --report report.json
      - python -c "import json, voxseg; assert voxseg.segment('scan.nrrd').report['labels_digest'] == json.load(open('report.json'))['labels_digest']"

about:
  summary: Segments medical volumes without training, on an NVIDIA GPU or on the CPU
