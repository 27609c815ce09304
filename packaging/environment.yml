# The compiler and libraries that ./dev takes from conda-forge on any Linux but Debian 12 and 13.
name: keel
channels:
  - conda-forge
dependencies:
  - binutils=2.46.1
  - gcc=13.4.0
  - gxx=13.4.0
  - sysroot_linux-64=2.34
  - ccache=4.14
  - cmake=3.31.8
  - ninja=1.13.2
  - pkg-config=0.29.2

  - cli11=2.4.2
  - fmt=9.1.0
  - libabseil=20230125.0
  - libboost-devel=1.83.0
  - libcurl=8.21.0
  - libdeflate=1.26
  - libgrpc=1.51.1
  - libprotobuf=3.21.12
  - lz4-c=1.10.0
  - nlohmann_json=3.12.0
  - openssl=3.6.5
  - prometheus-cpp=1.3.0
  - pugixml=1.15
  - re2=2023.02.02
  - spdlog=1.11.0
  - tomlplusplus=3.3.0
  - yaml-cpp=0.8.0
  - zlib=1.3.2
  - zstd=1.5.7

  - curl=8.21.0
  - etcd=3.4.16
  - gmock=1.17.0
  - gtest=1.17.0
  - libfaketime=0.9.8
  - make=4.4.1
  - rapidcheck=2023.4.13
