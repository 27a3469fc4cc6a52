# The linux-aarch64 libraries of the Arm tests, installed into .env-arm-libs/.
channels:
  - conda-forge
dependencies:
  - libhwy=1.4.0
