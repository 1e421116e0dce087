# Publishes the book. In the repository's settings, set the source of Pages to GitHub Actions.
name: Pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install, with torch's CPU build
        run: |
          pip install --constraint constraints.txt --no-deps --index-url https://download.pytorch.org/whl/cpu torch
          pip install --constraint constraints.txt .
      - run: cpslib build
        env:
          CPSLIB_REPOSITORY: ${{ github.repository }} # gives each lesson a Colab button
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - uses: actions/upload-artifact@v7
        with:
          name: lessons
          path: _build/html/_static/notebooks/lesson_*.ipynb

  # Colab opens a notebook only from a repository, so the lessons get a branch of their own.
  colab:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: lessons
      - name: Replace the branch colab
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git init --initial-branch colab
          git add .
          git -c user.name=Pages -c user.email=pages@example.invalid commit --message "The lessons at $GITHUB_SHA"
          gh auth setup-git
          git push --force "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" colab

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
