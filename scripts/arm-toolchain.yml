# The cross compiler of the Arm tests, installed into .env-arm/.
channels:
  - conda-forge
dependencies:
  - gxx_impl_linux-aarch64=15.2.0
