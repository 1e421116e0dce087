# conda env create -f environment.yml && conda activate cpslib && cpslib build
name: cpslib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
