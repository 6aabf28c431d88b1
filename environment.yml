# What `npm start` and `npm test` install into .conda when the machine lacks it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nodejs=24
  - temporalio-cli
  - postgresql # only the tests use it
