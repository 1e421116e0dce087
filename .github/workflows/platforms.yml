# Checks the installed package on macOS and Windows.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  smoke-test:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install the OpenMP runtime that xgboost needs
        if: runner.os == 'macOS'
        run: brew install libomp
      - run: pip install --constraint constraints.txt .
      - name: Train with xgboost and torch in one process, in both orders
        working-directory: ${{ runner.temp }}
        run: |
          cat > train.py <<'END'
          import sys

          from cpslib import FaultClassifier
          from cpslib.datasets.simulated_pump import simulate_pump

          pump = simulate_pump(1000)
          X, y = pump.drop(columns=["time", "fault"]), pump.fault
          for method in sys.argv[1:]:
              print(method, FaultClassifier(method, effort="quick").fit(X, y).score(X, y))
          END
          python train.py XGBoost CNN-D
          python train.py CNN-D XGBoost
      - name: Run the commands on a user's file
        working-directory: ${{ runner.temp }}
        run: |
          cpslib example pump.csv
          cpslib drift pump.csv --report drift.html
          cpslib drift - --state pump.state < pump.csv
          cpslib diagnose pump.csv --label fault --save pump.model
          cpslib predict pump.model pump.csv > labels.csv
      - name: Build one chapter
        run: cpslib build --only first_run
