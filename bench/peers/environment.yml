# The pinned libraries that ./run peers and layer-peers install into .env-peers/.
name: attune-peers
channels:
  - conda-forge
dependencies:
  - onednn=3.13.4=omp_*
  - libtorch=2.14.1=cpu_mkl_*
  # For the layer.
  - pytorch=2.14.1=cpu_mkl_*
  - transformers=5.9.0
  - mkl=2026.1.0
  # Both peers share it. Unlike GNU's, it can stop spinning on request.
  - llvm-openmp=23.1.3
