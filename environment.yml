# The pinned toolchain and libraries that ./run installs into .env/.
name: attune
channels:
  - conda-forge
dependencies:
  - gxx=16.2.0
  # The second compiler, and the sanitizers.
  - clangxx=23.1.3
  - compiler-rt=23.1.3
  # clang-tidy needs the headers of the Clang of its own version.
  - clang-tools=22.1.0
  - clang-22=22.1.5
  - cmake=4.4.4
  - ninja=1.13.2
  - libhwy=1.4.0
  - benchmark=1.9.5
  - cli11=2.7.2
  - fmt=12.2.0
  - nlohmann_json=3.12.0
  - gtest=1.18.0
  - eigen=5.0.1
  - cutlass=4.3.5
  # Vega-Lite, for the charts of `report`.
  - vl-convert-python=1.9.0
  - ruff=0.16.9
  - mypy=2.3.0
